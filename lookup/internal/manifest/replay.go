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

// root is what the swapped file says of a generation.
type root struct {
	history
	format         int
	generation, id uint64
	role           Role
}

// decodeRoot reads what follows the header, and the checkpoints that it needs.
func (l *Log) decodeRoot(ctx context.Context, d *wire.Decoder, format int, known *Manifest) (*Manifest, error) {
	r := root{format: format, generation: d.Uint64(), id: d.Uint64()}
	r.first = d.Uint64()
	r.role = Role(d.Uint(uint64(IndexRole)))
	r.checkpoints = decodeList(d, minFileBytes, func(d *wire.Decoder) checkpoint {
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

	if r.mayContinue(known) {
		if err := l.readCheckpoints(ctx, &r, known); err != nil {
			return nil, err
		}
		// This fails if known is of another store, or of a future that was undone.
		if m, err := r.replay(known); err == nil {
			return m, nil
		}
	}
	if err := l.readCheckpoints(ctx, &r, nil); err != nil {
		return nil, err
	}
	m, err := r.replay(nil)
	if err != nil {
		return nil, err
	}
	if format < NewestFormat {
		m.setPacksAside()
	}
	return m, m.checkMembersDistinct()
}

// mayContinue reports whether the root's later edits could be applied to known. One
// of an older format has set aside the packs that its edits would refer to.
func (r *root) mayContinue(known *Manifest) bool {
	if known == nil || known.Format != NewestFormat || r.format != NewestFormat {
		return false
	}
	return r.first <= known.Generation && known.Generation <= r.generation
}

// readCheckpoints gets, all at once, the records that a replay on top of known needs.
func (l *Log) readCheckpoints(ctx context.Context, r *root, known *Manifest) error {
	var missing []*checkpoint
	for i := range r.checkpoints {
		c := &r.checkpoints[i]
		if known != nil && i < len(known.history.checkpoints) && known.history.checkpoints[i].file == c.file {
			c.records = known.history.checkpoints[i].records
		}
		knowsSnapshot := i == 0 && known != nil
		if c.records == nil && !knowsSnapshot {
			missing = append(missing, c)
		}
	}
	return parallel.Each(ctx, len(missing), parallel.Requests, func(i int) error {
		c := missing[i]
		name := c.file.Name()
		data, err := wire.ReadRange(ctx, l.Files.File(name), name, 0, c.sizeBytes)
		if err != nil {
			return err
		}
		if xxhash.Sum64(data) != c.checksum {
			return fault.Damaged(name, fault.NoOffset, "checksum mismatch")
		}
		c.records = data[checkpointHeaderBytes:]
		return nil
	})
}

// replay applies the records that are newer than known, or all of them if that is nil.
func (r *root) replay(known *Manifest) (*Manifest, error) {
	m := known
	first := r.first
	for _, c := range append(slices.Clip(r.checkpoints), checkpoint{last: r.generation, records: r.inRoot}) {
		if known == nil || c.last > known.Generation {
			var err error
			if m, err = r.replayRecords(m, c, first); err != nil {
				return nil, fault.At(Name, 0, err)
			}
		}
		first = c.last + 1
	}
	if m == nil || m.Generation != r.generation || m.id() != r.id {
		return nil, fault.Damaged(Name, fault.NoOffset, "its records lead to another commit than it names")
	}

	if len(r.checkpoints) > 0 {
		r.checkpoints[0].records = nil
	}
	whole := *m // which may be known itself
	whole.history, whole.durable = r.history, false
	whole.seal()
	return &whole, nil
}

// replayRecords applies to m those of a checkpoint's records that it lacks. The first of
// them makes the generation given, and is a snapshot if m is nil.
func (r *root) replayRecords(m *Manifest, c checkpoint, first uint64) (*Manifest, error) {
	records := wire.NewDecoder(c.records)
	generation := first - 1
	for len(records.Rest()) > 0 && records.OK() {
		record := records.Field(math.MaxInt32)
		generation++
		if m != nil && generation <= m.Generation {
			continue
		}
		d := newRecordDecoder(record, r.format, r.role)
		if m == nil {
			m = d.snapshot(generation)
		} else {
			m = d.edit(m)
		}
		records.Fail(d.Err())
	}
	records.Require(generation == c.last, "records do not fit their generations")
	return m, records.Err()
}
