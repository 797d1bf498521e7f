package storagetest

import (
	"maps"
	"math/rand/v2"
	"slices"
)

// Clone returns the disk as it would be if every process on it were killed:
// nothing is lost, and what was not synced still is not.
func (d *Disk) Clone() *Disk {
	d.mu.Lock()
	defer d.mu.Unlock()
	return diskOf(d.root.clone(map[*node]*node{}))
}

func (n *node) clone(copies map[*node]*node) *node {
	if n == nil || copies[n] != nil {
		return copies[n]
	}
	c := *n
	copies[n] = &c
	cloneAll := func(names map[string]*node) map[string]*node {
		names = maps.Clone(names)
		for name, child := range names {
			names[name] = child.clone(copies)
		}
		return names
	}
	c.data, c.lost = slices.Clip(n.data), slices.Clip(n.lost)
	c.entries, c.durable, c.pending = cloneAll(n.entries), cloneAll(n.durable), nil
	for _, change := range n.pending {
		c.pending = append(c.pending, cloneAll(change))
	}
	return &c
}

// LosePower returns the disk as it might come back, and leaves d as it is. With
// a nil source, all that was not synced is forgotten. Otherwise chance decides
// for each change to a directory, in any combination, and for how much of each
// file's new bytes survive, and whether as zeros.
func (d *Disk) LosePower(chance *rand.Rand) *Disk {
	d.mu.Lock()
	defer d.mu.Unlock()
	return diskOf(d.root.survivor(chance))
}

func (n *node) survivor(chance *rand.Rand) *node {
	if !n.isDir() {
		data := n.survivingBytes(chance)
		return &node{data: data, synced: data, modTime: n.modTime}
	}
	entries := maps.Clone(n.durable)
	for _, change := range n.pending {
		if chance != nil && chance.IntN(2) == 0 {
			apply(entries, change)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		entries[name] = entries[name].survivor(chance)
	}
	return &node{entries: entries, durable: maps.Clone(entries)}
}

func (n *node) survivingBytes(chance *rand.Rand) []byte {
	safe := n.safeBytes()
	if chance == nil || !n.emptied && safe == len(n.data) {
		return n.synced
	}
	data := n.onPlatter()
	cut := safe + chance.IntN(len(data)-safe+1)
	switch chance.IntN(4) {
	case 0:
		return n.synced
	case 1:
		return data[:cut:cut]
	case 2: // the length was recorded before the bytes
		clear(data[cut:])
	}
	return data
}
