package manifest

import (
	"bytes"
	"context"
	"math"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/parallel"
	"github.com/skipstone/skipstone/internal/wire"
)

const (
	checkpointMagic       = "SKCP"
	checkpointHeaderBytes = 8

	// maxRootBytes of records stay in the root, which every commit writes again.
	maxRootBytes = 8 << 10
	// A new snapshot is taken once the edits are a snapshotShare of the last.
	// Replaying an edit costs a reader several times what its bytes in a snapshot do.
	snapshotShare = 4
)

// history is where the records of a generation lie. The first is a snapshot.
//
// The newest are in the root, which is the file that commits swap. When they grow
// too many, they go to an immutable checkpoint, which takes in the ones before it
// that are no larger. So an edit is written a logarithmic number of times, and
// snapshots cost a constant per byte of edits.
type history struct {
	first       uint64 // the generation of the snapshot
	checkpoints []checkpoint
	inRoot      []byte
}

type checkpoint struct {
	file      File
	sizeBytes int64
	checksum  uint64
	last      uint64 // the generation of its last record
	records   []byte // kept for the next to take in; nil for the first, which none does
}

// SizeBytes is that of a format 2 manifest's records, in its root and its checkpoints.
func (m *Manifest) SizeBytes() int64 {
	sizeBytes := int64(len(m.history.inRoot))
	for _, c := range m.history.checkpoints {
		sizeBytes += c.sizeBytes
	}
	return sizeBytes
}

// advance returns the generation that an edit makes of base, and the bytes to swap in.
func (p *Pending) advance(ctx context.Context, base *Manifest, e *Edit) (next *Manifest, data []byte, err error) {
	if base.Format == 1 && !e.Upgrade {
		next = base.apply(e)
		data, err = next.encodeFormat1()
		return next, data, err
	}
	h := base.history
	records, err := base.appendEdit(slices.Clip(h.inRoot), e)
	if err != nil {
		return nil, nil, err
	}
	stay := h.staying(len(records))
	for _, c := range h.checkpoints[stay:] {
		e.retire = append(e.retire, retiredFile{c.file, e.unixMilli})
	}
	next = base.apply(e)
	spill := len(records) > maxRootBytes
	switch snapshot := h.first == 0 || spill && stay == 0; {
	case snapshot:
		h.first = next.Generation
		records, err = next.appendSnapshot(nil)
		spill = len(records) > maxRootBytes/2
	case spill:
		var earlier []byte
		for _, c := range h.checkpoints[stay:] {
			earlier = append(earlier, c.records...)
		}
		records, err = base.appendEdit(append(earlier, h.inRoot...), e)
	}
	h.checkpoints, h.inRoot = h.checkpoints[:stay:stay], records
	if spill && err == nil {
		err = p.writeCheckpoint(ctx, &h, next.Generation)
	}
	next.history = h
	return next, next.encodeRoot(), err
}

// staying returns how many checkpoints outlast a commit that brings the root's
// records to rootBytes. If none does and those must move, it is time for a snapshot.
func (h *history) staying(rootBytes int) int {
	n, taken := len(h.checkpoints), int64(rootBytes)
	if rootBytes <= maxRootBytes || n == 0 {
		return n
	}
	editBytes := taken
	for _, c := range h.checkpoints[1:] {
		editBytes += c.sizeBytes
	}
	if editBytes > h.checkpoints[0].sizeBytes/snapshotShare {
		return 0
	}
	for ; n > 1 && h.checkpoints[n-1].sizeBytes <= taken+taken/2; n-- {
		taken += h.checkpoints[n-1].sizeBytes
	}
	return n
}

// writeCheckpoint moves the root's records to a file.
func (p *Pending) writeCheckpoint(ctx context.Context, h *history, last uint64) error {
	file, upload, err := p.Create(ctx, CheckpointFile)
	if err != nil {
		return err
	}
	data := append(appendHeader(nil, checkpointMagic, 2), h.inRoot...)
	c := checkpoint{file: file, sizeBytes: int64(len(data)), checksum: xxhash.Sum64(data), last: last}
	if len(h.checkpoints) > 0 {
		c.records = h.inRoot
	}
	h.checkpoints, h.inRoot = append(h.checkpoints, c), nil
	_, err = upload.Write(data)
	return upload.Finish(ctx, err)
}

func (m *Manifest) encodeRoot() []byte {
	h := &m.history
	b := appendHeader(make([]byte, 0, 512+len(h.inRoot)), magic, 2)
	b = le.AppendUint64(le.AppendUint64(le.AppendUint64(b, m.Generation), m.id()), h.first)
	b = appendList(append(b, byte(m.Role)), h.checkpoints, func(b []byte, c checkpoint) []byte {
		return wire.AppendCount(le.AppendUint64(wire.AppendCount(appendFile(b, c.file), c.sizeBytes), c.checksum), c.last)
	})
	return wire.Seal(wire.AppendField(b, h.inRoot), 0)
}

// root is what the swapped file says of a generation.
type root struct {
	history
	generation, id uint64
	role           Role
}

// decodeRoot reads what follows the header, and the checkpoints that it needs.
func (l *Log) decodeRoot(ctx context.Context, d *wire.Decoder, known *Manifest) (*Manifest, error) {
	r := root{generation: d.Uint64(), id: d.Uint64()}
	r.first, r.role = d.Uint64(), Role(d.Uint(uint64(IndexRole)))
	r.checkpoints = decodeList(d, minFile2Bytes, func(d *wire.Decoder) checkpoint {
		c := checkpoint{file: decodeFile(d), sizeBytes: d.Size(), checksum: d.Uint64(), last: d.Uint(r.generation)}
		d.Require(c.file.Kind == CheckpointFile && c.sizeBytes > checkpointHeaderBytes, "a checkpoint cannot be one")
		return c
	})
	r.inRoot = bytes.Clone(d.Field(math.MaxInt32))
	d.Require(r.first > 0 && r.first <= r.generation, "the snapshot is of no earlier generation")
	if err := d.Finish(); err != nil {
		return nil, fault.At(Name, 0, err)
	}
	if err := l.checkRole(r.role); err != nil {
		return nil, err
	}
	if known == nil || known.history.first == 0 || known.Generation < r.first || known.Generation > r.generation {
		known = nil
	}
	if err := l.readCheckpoints(ctx, &r, known); err != nil {
		return nil, err
	}
	m, err := r.replay(known)
	if err != nil && known != nil { // which may be of another store, or of a future that was undone
		if err = l.readCheckpoints(ctx, &r, nil); err == nil {
			m, err = r.replay(nil)
		}
	}
	return m, err
}

// readCheckpoints gets the records of all that known lacks, at once.
func (l *Log) readCheckpoints(ctx context.Context, r *root, known *Manifest) error {
	var missing []*checkpoint
	for i := range r.checkpoints {
		c := &r.checkpoints[i]
		if known != nil && i < len(known.history.checkpoints) && known.history.checkpoints[i].file == c.file {
			c.records = known.history.checkpoints[i].records
		}
		if c.records == nil && (i > 0 || known == nil) {
			missing = append(missing, c)
		}
	}
	return parallel.Each(ctx, len(missing), parallel.Requests, func(i int) error {
		c, name := missing[i], missing[i].file.Name()
		data, err := wire.ReadRange(ctx, l.Storage.File(name), name, 0, c.sizeBytes)
		switch {
		case err != nil:
			return err
		case xxhash.Sum64(data) != c.checksum:
			return fault.Damaged(name, fault.NoOffset, "checksum mismatch")
		}
		c.records = data[checkpointHeaderBytes:]
		return nil
	})
}

// replay applies the records that are newer than known, or all of them if that is nil.
func (r *root) replay(known *Manifest) (*Manifest, error) {
	m, generation := known, r.first-1
	for _, c := range append(slices.Clip(r.checkpoints), checkpoint{last: r.generation, records: r.inRoot}) {
		if known != nil && c.last <= known.Generation {
			generation = c.last
			continue
		}
		records := wire.NewDecoder(c.records)
		for len(records.Rest()) > 0 && records.OK() {
			record := records.Field(math.MaxInt32)
			if generation++; m != nil && generation <= m.Generation {
				continue
			}
			d := wire.NewDecoder(record)
			if m == nil {
				m = decodeSnapshot(d, r.role, generation)
			} else {
				m = m.decodeEdit(d)
			}
			records.Fail(d.Err())
		}
		if !records.Require(generation == c.last, "records do not fit their generations") {
			return nil, fault.At(Name, 0, records.Err())
		}
	}
	if m == nil || m.Generation != r.generation || m.id() != r.id {
		return nil, fault.Damaged(Name, fault.NoOffset, "its records lead to another commit than it names")
	}
	whole := *m
	if whole.history, whole.durable = r.history, false; len(r.checkpoints) > 0 {
		r.checkpoints[0].records = nil
	}
	if known != nil {
		return &whole, nil
	}
	return &whole, whole.checkDistinct()
}
