package files

import (
	"context"
	"slices"

	"github.com/skipstone/skipstone/lookup/index"
)

// probeKeys is how many keys are probed together, which bounds the candidates that are held.
const probeKeys = 256

// plan decides what to read of each file, and sets s.reads.
func (s *search) plan(ctx context.Context) error {
	reads := make([]*fileSearch, len(s.view.files)) // nil for a file that need not be read
	for i := range s.view.files {
		if s.opts.NoFilters || s.view.files[i].Status != Covered {
			reads[i] = s.newFileSearch(i)
			reads[i].addCandidate(index.WholeFile)
		}
	}

	if !s.opts.NoFilters {
		for keys := range slices.Chunk(s.keys.distinct, probeKeys) {
			if err := s.addCandidates(ctx, keys, reads); err != nil {
				return err
			}
		}
	}

	for _, r := range reads {
		if r != nil && !s.skips(r.file) {
			s.reads = append(s.reads, r)
		}
	}
	return nil
}

func (s *search) skips(f File) bool { return s.opts.Skip != nil && s.opts.Skip(f) }

// addCandidates adds to reads the parts of covered files that may have one of the keys.
func (s *search) addCandidates(ctx context.Context, keys [][]byte, reads []*fileSearch) error {
	var p probes
	for _, key := range keys {
		p.add(key, s.view.keyTypes)
	}
	found, err := s.view.filters.MultiCandidates(ctx, p.spellings)
	if err != nil {
		return err
	}

	for i, candidates := range found {
		for _, candidate := range candidates {
			file := s.view.covered[candidate.File]
			if !p.serves[i].has(s.view.files[file].KeyType) {
				continue
			}
			if reads[file] == nil {
				reads[file] = s.newFileSearch(file)
			}
			reads[file].addCandidate(candidate.Part)
		}
	}
	return nil
}
