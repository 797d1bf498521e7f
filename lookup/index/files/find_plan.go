package files

import (
	"bytes"
	"cmp"
	"context"
	"slices"

	"github.com/skipstone/skipstone/lookup/index"
	"github.com/skipstone/skipstone/lookup/index/parquet"
)

// Keys are probed in groups, which start small and grow while their candidates are few.
const (
	firstProbeKeys = 8
	mostProbeKeys  = 256
	mostCandidates = 1 << 18
)

// fewCandidates cost too little to be worth saving, and are all that counts of false positives need.
const fewCandidates = 1 << 13

// planner decides what one round reads of each file.
type planner struct {
	search *search
	files  []File        // those of the view, and then any ancestors of the uncovered ones
	reads  []*fileSearch // for each of them; nil for one that need not be read

	// filters answers for the files that are still to be probed. Its file i is files[probed[i]].
	filters *index.View
	probed  []int

	types     []parquet.KeyType // that those files have
	hasText   bool
	textParts bool // every part with text is to be read
}

// plan returns the reads of the present round, in the order of the files.
func (s *search) plan(ctx context.Context) ([]*fileSearch, error) {
	p := &planner{search: s, files: s.view.files, reads: make([]*fileSearch, len(s.view.files)), filters: s.view.filters}
	if err := p.chooseFiles(); err != nil {
		return nil, err
	}

	groupKeys := firstProbeKeys
	sinceDrop := 0 // candidates
	for first := 0; first < len(s.keys.distinct) && len(p.probed) > 0; {
		end := min(first+groupKeys, len(s.keys.distinct))
		candidates, err := p.probeKeys(ctx, first, end)
		if err != nil {
			return nil, err
		}
		first = end
		groupKeys = max(1, min(2*groupKeys, mostProbeKeys, groupKeys*mostCandidates/(candidates+1)))

		sinceDrop += candidates
		if first < len(s.keys.distinct) && sinceDrop > max(fewCandidates, len(p.probed)) {
			sinceDrop = 0
			if err := p.dropSettled(); err != nil {
				return nil, err
			}
		}
	}
	p.passOnToHeirs()
	return slices.DeleteFunc(p.reads[:len(s.view.files)], func(r *fileSearch) bool { return r == nil }), nil
}

// chooseFiles decides which files to read whole, and which to ask the index about.
func (p *planner) chooseFiles() error {
	s := p.search
	for i := range s.view.files {
		f := &s.view.files[i]
		if s.changes.isDone(f.listed) || (s.opts.Skip != nil && s.opts.Skip(*f)) {
			continue
		}
		if s.opts.NoFilters || f.Status != Covered {
			p.read(i).whole = true
			continue
		}
		p.probed = append(p.probed, i)
		s.noteProfile(f.profile)
	}

	allCovered := len(p.probed) == len(s.view.covered)
	if err := p.addAncestors(); err != nil {
		return err
	}

	p.hasText = s.hasText
	p.types = s.types.members()
	if allCovered && len(p.files) == len(s.view.files) {
		return nil
	}
	return p.narrow()
}

// narrow makes the filters answer for p.probed only.
func (p *planner) narrow() (err error) {
	indexed := make([]index.File, len(p.probed))
	for position, i := range p.probed {
		indexed[position] = p.files[i].indexed()
	}
	p.filters, err = p.filters.Of(indexed)
	return err
}

// addAncestors has the index asked about those too, if an uncovered file is to be read.
// Which file has which ancestor shows only when it is open.
func (p *planner) addAncestors() (err error) {
	s := p.search
	s.ancestors = nil
	if s.opts.NoFilters || !slices.ContainsFunc(p.reads, func(r *fileSearch) bool { return r != nil }) {
		return nil
	}
	s.ancestors, err = s.view.ancestors()
	if err != nil {
		return err
	}
	p.files = slices.Clip(p.files)
	for _, a := range s.ancestors.all {
		p.probed = append(p.probed, len(p.files))
		p.files = append(p.files, a.File)
		p.reads = append(p.reads, nil)
		s.noteProfile(a.profile)
	}
	return nil
}

// passOnToHeirs keeps what is planned for the ancestors.
func (p *planner) passOnToHeirs() {
	s := p.search
	s.inherited = map[*ancestor]*fileSearch{}
	for i, plan := range p.reads[len(s.view.files):] {
		s.inherited[s.ancestors.all[i]] = plan
	}
}

// read returns the search of a file of the view, and makes it if need be.
func (p *planner) read(file int) *fileSearch {
	if p.reads[file] == nil {
		p.reads[file] = newFileSearch(p.search, &p.files[file])
	}
	return p.reads[file]
}

// keyProbes is what the index is asked for one key, as places in a list of entries.
type keyProbes struct {
	// A part with any of the values is a candidate, if its file has a type that spells the key so.
	firstValue int
	serves     []typeSet
	// So is a part with all of the words.
	firstWord, words int
}

// addProbes appends the entries of a key.
func (p *planner) addProbes(entries [][]byte, number int) ([][]byte, keyProbes) {
	keys := p.search.keys
	k := keyProbes{firstValue: len(entries)}
	for _, keyType := range p.types {
		for _, entry := range keys.inColumn.Entries(number, keyType) {
			same := slices.IndexFunc(entries[k.firstValue:], func(other []byte) bool { return bytes.Equal(other, entry) })
			if same < 0 {
				same = len(k.serves)
				entries = append(entries, entry)
				k.serves = append(k.serves, 0)
			}
			k.serves[same].add(keyType)
		}
	}

	k.firstWord = len(entries)
	if p.hasText {
		entries = append(entries, keys.wordProbes(number)...)
		k.words = len(entries) - k.firstWord
	}
	return entries, k
}

// probeKeys plans for the keys with some numbers, and returns how many candidates that took.
func (p *planner) probeKeys(ctx context.Context, first, end int) (int, error) {
	var entries [][]byte
	probes := make([]keyProbes, end-first)
	for i := range probes {
		entries, probes[i] = p.addProbes(entries, first+i)
	}
	found, err := p.filters.MultiCandidates(ctx, entries)
	if err != nil {
		return 0, err
	}

	for i, k := range probes {
		for _, c := range p.candidatesOf(k, found) {
			p.read(p.probed[c.File]).addCandidate(first+i, c.Part)
		}
		if p.hasText && k.words == 0 {
			if err := p.addTextParts(ctx, first+i); err != nil {
				return 0, err
			}
		}
	}

	candidates := 0
	for _, ofEntry := range found {
		candidates += len(ofEntry)
	}
	return candidates, nil
}

// newestFirst is the order of an index's candidates.
func newestFirst(a, b index.Candidate) int {
	return cmp.Or(cmp.Compare(b.File, a.File), cmp.Compare(b.Part, a.Part))
}

// candidatesOf returns the parts that may have a key, each once, given those of every entry.
func (p *planner) candidatesOf(k keyProbes, found [][]index.Candidate) []index.Candidate {
	s := p.search
	var candidates []index.Candidate
	for i, types := range k.serves {
		for _, c := range found[k.firstValue+i] {
			if p.profileOf(c).typesIn(s.column)&types != 0 {
				candidates = append(candidates, c)
			}
		}
	}

	if k.words > 0 {
		ofWords := found[k.firstWord:][:k.words]
		fewest := slices.MinFunc(ofWords, func(a, b []index.Candidate) int { return cmp.Compare(len(a), len(b)) })
		for _, c := range fewest {
			if s.matchesText(p.profileOf(c)) && allHave(ofWords, c) {
				candidates = append(candidates, c)
			}
		}
	}
	slices.SortFunc(candidates, newestFirst)
	return slices.Compact(candidates)
}

func (p *planner) profileOf(c index.Candidate) profile {
	return p.files[p.probed[c.File]].profile
}

func allHave(lists [][]index.Candidate, c index.Candidate) bool {
	for _, list := range lists {
		if _, found := slices.BinarySearchFunc(list, c, newestFirst); !found {
			return false
		}
	}
	return true
}

// addTextParts plans to read every part that has text, for a key that has no word to probe.
func (p *planner) addTextParts(ctx context.Context, key int) error {
	if p.textParts {
		return nil
	}
	p.textParts = true
	candidates, err := p.filters.AppendCandidates(ctx, nil, textEntry)
	s := p.search
	if s.column == anyColumn && slices.ContainsFunc(candidates, func(c index.Candidate) bool { return p.profileOf(c).byWords }) {
		s.warn(noProbeWarning(s.keys.asText(key)))
	}
	for _, c := range candidates {
		if p.search.matchesText(p.profileOf(c)) {
			p.read(p.probed[c.File]).addForAnyKey(c.Part)
		}
	}
	return err
}

// dropSettled stops asking about the files of which every part is to be read already. With a lost
// filter, or very many keys that are found, candidates would otherwise cost keys times parts.
func (p *planner) dropSettled() error {
	var open []int
	for position, file := range p.probed {
		r := p.reads[file]
		if r != nil && (r.whole || len(r.parts) == p.filters.Parts(position)) {
			r.anyKey = true
		} else {
			open = append(open, file)
		}
	}
	if len(open) == len(p.probed) {
		return nil
	}
	p.probed = open
	return p.narrow()
}
