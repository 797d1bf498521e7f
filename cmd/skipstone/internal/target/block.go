package target

import (
	"bytes"
	"context"
	"errors"
	"os"

	"github.com/skipstone/skipstone/bloomblock"
	"github.com/skipstone/skipstone/bloomblock/dynamic"
	"github.com/skipstone/skipstone/cmd/skipstone/internal/report"
	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/survey"
	"github.com/skipstone/skipstone/lookup"
)

// blockFile is the path of one saved filter block, immutable or dynamic.
type blockFile string

const blockNoun = "filter block"

func recogniseBlock(_ context.Context, c clues) Target {
	if bytes.HasPrefix(c.head, []byte("SKFB")) {
		return blockFile(c.Path)
	}
	return nil
}

// Inspect describes the filter. It refuses to measure.
func (b blockFile) Inspect(_ context.Context, e survey.Experiment) (*report.Inspection, error) {
	path := string(b)
	if e.Measures() {
		return nil, fault.Invalid("%s is a filter without its keys, so no key can be proved absent: it cannot be measured", path)
	}
	block, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	f, err := describeBlock(block)
	if err != nil {
		return nil, fault.At(path, 0, err)
	}

	file := report.Segment{File: path, Keys: f.Keys, Bytes: int64(len(block)), Filter: f}
	in := &report.Inspection{Location: path, Type: blockNoun, FilterOnly: true, Segments: []report.Segment{file}}
	// With no key range, every miss reaches the filter.
	addCost(in, survey.Cost{Files: []survey.FileCost{{MissShare: 1}}, MaxOverlap: 1, WastedReads: f.Predicted})
	return in, nil
}

// Verify checks the checksum and structure. Without the keys there is nothing
// more to check.
func (b blockFile) Verify(context.Context, func(done, total int64)) (*report.Verification, error) {
	path := string(b)
	block, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}

	v := report.Verification{Files: 1, Bytes: int64(len(block)), Noun: blockNoun}
	if _, err := describeBlock(block); err != nil {
		v.Faults = append(v.Faults, report.NewFault(path, fault.At(path, 0, err), "build the filter again from its keys"))
	}
	return conclude(v, nil)
}

// Scan always fails.
func (b blockFile) Scan(context.Context, lookup.ScanOptions) (*Records, error) {
	return nil, fault.Invalid("%s is a filter, which holds no keys to print", b)
}

func describeBlock(block []byte) (report.Filter, error) {
	info, err := dynamic.Inspect(block)
	if errors.Is(err, fault.ErrInvalid) { // a sound block, of a kind that is not dynamic
		return describeImmutableBlock(block)
	}
	if err != nil {
		return report.Filter{}, err
	}
	return report.Filter{
		Kind:            info.Kind.String(),
		Keys:            info.Keys,
		Bytes:           info.Bytes,
		BitsPerKey:      report.Ratio(info.Bits, info.Keys),
		Hashes:          info.Hashes,
		Occupancy:       info.Occupancy,
		Predicted:       info.Rate,
		Health:          report.HealthOK,
		Layers:          info.Layers,
		FingerprintBits: info.FingerprintBits,
		StuckCells:      info.StuckCells,
	}, nil
}

func describeImmutableBlock(block []byte) (report.Filter, error) {
	f, err := bloomblock.Open(block)
	if err != nil {
		return report.Filter{}, err
	}
	info := f.Info()
	return filterOf(info, info.Keys, nil), nil
}
