package verify

import (
	"bytes"
	"context"
	"errors"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/segment"
	"github.com/skipstone/skipstone/segment/sst/internal/blocks"
	"github.com/skipstone/skipstone/segment/sst/internal/lsm"
)

// Table checks a table by itself. An error comes with what was found before it.
func Table(ctx context.Context, file *lsm.TableFile) (Report, error) {
	c := tableCheck{findings: findings{path: file.Path}, file: file}
	c.run(ctx)

	r := Report{Tables: 1, SizeBytes: file.SizeBytes}
	r.add(c.findings)
	return r, c.err
}

// tableCheck is the check of one table.
type tableCheck struct {
	findings
	file *lsm.TableFile
	// blobFilesChecked says that the blob files of the table's database are checked too.
	blobFilesChecked bool

	table       *lsm.Table
	filterCheck *lsm.FilterCheck // nil if the keys cannot be tried against a filter

	// These are of the entries that were read.
	hasEntries  bool
	first, last []byte
	hasBlobs    bool
}

func (c *tableCheck) run(ctx context.Context) {
	t, err := c.file.Open(ctx)
	if err != nil {
		c.note(lsm.PartAtFault(err), err)
		return
	}
	defer func() { c.note(segment.PartData, t.Close()) }()
	c.table = t

	filter, filterErr := t.ReadFilter(ctx)
	if filter.Kind != "" && t.Comparer.Known {
		c.filterCheck = t.NewFilterCheck(filter)
	}

	c.checkOtherBlocks(ctx)
	c.checkEntries(ctx)
	if c.clean() && len(c.file.Placements) > 0 {
		c.note(segment.PartSummary, c.checkAgainstManifest())
	}

	if c.filterCheck != nil {
		filterErr = c.filterCheck.Err()
	}
	c.note(segment.PartFilter, filterErr)
	if filterErr == nil {
		c.listFilterOmissions(filter)
	}
	c.listOmissions()
}

// checkOtherBlocks reads the blocks that opening the table, its filter and its entries do not.
func (c *tableCheck) checkOtherBlocks(ctx context.Context) {
	reader := blocks.Reader{File: &c.table.File}
	for _, h := range c.table.Values {
		_, err := reader.Read(ctx, h)
		c.note(segment.PartData, err)
		if c.err != nil {
			return
		}
	}

	for _, other := range c.table.OtherBlocks() {
		_, err := reader.Read(ctx, other.Handle)
		if !other.Known && errors.Is(err, fault.ErrDamaged) {
			c.omit("%.64q in the metaindex, which is unknown and is not an intact block", other.Name)
			continue
		}
		c.note(segment.PartData, err)
	}
	c.note(segment.PartData, c.table.WalkRangeDeletions(ctx, func(_, _ []byte) {}))
}

// checkEntries goes on after a damaged block.
func (c *tableCheck) checkEntries(ctx context.Context) {
	// A damaged value block is one fault, however many entries lead to it.
	followValues := len(c.faults) == 0

	s := c.table.NewScanner(ctx)
	for c.err == nil {
		err := c.scan(s, followValues)
		c.note(segment.PartData, err)
		if s.Block() == len(c.table.Data) {
			return
		}
		s.SkipTo(s.Block() + 1)
	}
}

// scan checks entries up to the table's end, or the first error.
func (c *tableCheck) scan(s *lsm.Scanner, followValues bool) error {
	previousBlock := -1
	for s.Next() {
		startsBlock := s.Block() != previousBlock
		previousBlock = s.Block()
		if !c.indexLeadsTo(s.Key, s.Block(), startsBlock) {
			return s.Damaged("the index does not lead to key %.64q", s.Key)
		}

		if !c.hasEntries {
			c.hasEntries = true
			c.first = bytes.Clone(s.Key)
		}
		if c.filterCheck != nil && (s.IsNewKey || startsBlock) {
			c.filterCheck.Add(s.Key, s.Block())
		}

		switch {
		case s.ValueInBlob():
			c.hasBlobs = true
		case s.ValueInBlock() && followValues:
			if _, err := s.Value(); err != nil {
				return err
			}
		}
	}
	c.last = s.LastKey()
	return s.Err()
}

// indexLeadsTo reports whether key lies between the separators around its
// block. A lookup finds a key only in the block that they send it to.
func (c *tableCheck) indexLeadsTo(key []byte, block int, startsBlock bool) bool {
	order, data := &c.table.Comparer, c.table.Data
	if !order.Known {
		return true
	}
	if startsBlock && block > 0 && order.Compare(key, data[block-1].Separator) < 0 {
		return false
	}
	return order.Compare(key, data[block].Separator) <= 0
}

// checkAgainstManifest catches an intact table that is not the right one.
func (c *tableCheck) checkAgainstManifest() error {
	t := c.table
	if t.Size != c.file.SizeBytes {
		return errWrongSize(c.path, t.Size, c.file.SizeBytes)
	}
	if len(c.file.UniqueID) > 0 && !bytes.Equal(t.Properties.UniqueID(), c.file.UniqueID) {
		return fault.Damaged(c.path, fault.NoOffset, "it is another table than the manifest lists: their unique IDs differ")
	}

	if !c.hasEntries || c.file.Virtual() || !t.Comparer.Known {
		return nil
	}
	for _, key := range [][]byte{c.first, c.last} {
		if !c.file.Holds(key) {
			return fault.Damaged(c.path, fault.NoOffset, "key %.64q is outside the range that the manifest gives the table", key)
		}
	}
	return nil
}

func (c *tableCheck) listFilterOmissions(filter *lsm.Filter) {
	switch {
	case !c.table.Comparer.Known:
		c.omit("key order, and keys against filters, since the comparer %.64q is unknown", c.table.Comparer.Name)
	case filter.Policy == "":
	case c.filterCheck == nil:
		c.omit("keys against the filter, since its policy %.64q, or the form that it took, is unknown", filter.Policy)
	case c.filterCheck.FoundSplit():
		c.omit("keys against the filter, which holds prefixes of them: the comparer has the default name and a Split of its own")
	case filter.UnknownExtractor() != "":
		c.omit("prefixes against the filter, since the prefix extractor %.64q is unknown", filter.UnknownExtractor())
	}
}

func (c *tableCheck) listOmissions() {
	t := c.table
	if t.Checksum == blocks.NoChecksum {
		c.omit("the bytes of the values, since the table was written without checksums")
	}
	if t.StampedLater {
		c.omit("the global sequence number, which was written after its block's checksum")
	}
	switch {
	case t.Properties.HasEmbeddedBlobs():
		c.omit("values that are embedded as blobs, outside the table's blocks")
	case c.hasBlobs && !c.blobFilesChecked:
		c.omit("values that are kept in blob files")
	}
}
