package report

import (
	"errors"
	"os"

	"github.com/skipstone/skipstone/bloomblock"
	"github.com/skipstone/skipstone/bloomblock/dynamic"
	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/survey"
)

// InspectBlock describes a file that holds one filter block, immutable or dynamic.
func InspectBlock(path string, e survey.Experiment) (*Inspection, error) {
	if e.Generate > 0 || len(e.Keys) > 0 {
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
	only := Segment{File: path, Keys: f.Keys, Bytes: int64(len(block)), MissShare: 1, Filter: f}
	in := &Inspection{Location: path, Type: typeBlock, MaxOverlap: 1, Segments: []Segment{only}}
	in.addTotals()
	return in, nil
}

func describeBlock(block []byte) (Filter, error) {
	info, err := dynamic.Inspect(block)
	if errors.Is(err, fault.ErrInvalid) {
		immutable, err := bloomblock.Open(block)
		info := immutable.Info()
		return filterOf(info, info.Keys, nil), err
	}
	return Filter{
		Kind: info.Kind.String(), Keys: info.Keys, Bytes: info.Bytes, BitsPerKey: ratio(info.Bits, info.Keys),
		Hashes: info.Hashes, Occupancy: info.Occupancy, Predicted: info.Rate, Health: healthOK,
		Layers: info.Layers, FingerprintBits: info.FingerprintBits, StuckCells: info.StuckCells,
	}, err
}
