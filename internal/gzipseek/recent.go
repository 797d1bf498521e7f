package gzipseek

import "slices"

const (
	// spacingBytes is the least text between two checkpoints that are kept.
	spacingBytes = 64 << 10
	// maxRecent is how many are kept, and so how far a caller may read ahead of those that it wants.
	maxRecent = 32
)

// recent holds the last checkpoints that a Reader has passed, oldest first.
type recent struct {
	checkpoints []Checkpoint
	nextOffset  int64    // the lowest TextOffset that is worth keeping
	spare       [][]byte // windows that are no longer in use
}

// KeepCheckpoints makes the reader remember where it could be resumed, for [Reader.TakeCheckpoint].
func (r *Reader) KeepCheckpoints() { r.recent = &recent{nextOffset: r.text + spacingBytes} }

// TakeCheckpoint returns the last checkpoint at or before an offset in the text that has
// been read. There is none if all that are remembered are later, or have been taken.
func (r *Reader) TakeCheckpoint(textOffset int64) (Checkpoint, bool) {
	kept := r.recent.checkpoints
	count := 0
	for count < len(kept) && kept[count].TextOffset <= min(textOffset, r.text) {
		count++
	}
	if count == 0 {
		return Checkpoint{}, false
	}
	taken := kept[count-1]
	taken.window = slices.Clone(taken.window)
	r.recent.drop(count)
	return taken, true
}

// offer keeps a copy of a checkpoint, unless it is too close to the last.
func (r *recent) offer(c Checkpoint) {
	if c.TextOffset < r.nextOffset {
		return
	}
	r.nextOffset = c.TextOffset + spacingBytes
	if len(r.checkpoints) == maxRecent {
		r.drop(1)
	}
	var window []byte
	if last := len(r.spare) - 1; last >= 0 {
		window, r.spare = r.spare[last], r.spare[:last]
	}
	c.window = append(window[:0], c.window...)
	r.checkpoints = append(r.checkpoints, c)
}

func (r *recent) drop(count int) {
	for _, c := range r.checkpoints[:count] {
		r.spare = append(r.spare, c.window)
	}
	r.checkpoints = slices.Delete(r.checkpoints, 0, count)
}

// completeSums is told of text at an offset, and of its member's sum before it. The
// inflater reports a block's end before it gives the block's last bytes, so only now can a
// checkpoint among them get its sum.
func (r *recent) completeSums(offset int64, before memberSum, text []byte) {
	for i := len(r.checkpoints) - 1; i >= 0 && r.checkpoints[i].TextOffset > offset; i-- {
		c := &r.checkpoints[i]
		if length := c.TextOffset - offset; length <= int64(len(text)) {
			c.sum = before.plus(text[:length])
		}
	}
}
