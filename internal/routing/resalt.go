package routing

import (
	"cmp"

	"github.com/skipstone/skipstone/internal/filter"
)

// Resalt gives the entries another salt, for a writer that has lost the race to
// create a store. It holds them twice meanwhile. An error is final, as for Add.
func (b *Builder) Resalt(salt uint64) error {
	if b.err != nil || salt == b.salt {
		return b.err
	}
	next := &Builder{salt: salt, limit: b.limit, members: b.members}
	for _, run := range b.sources(unchanged(b.members)) {
		for next.err == nil {
			batch, err := run.next()
			if next.err = err; len(batch) == 0 {
				break
			}
			for _, e := range batch {
				next.err = cmp.Or(next.err, next.Add(int(e.member), filter.Unmix(e.hash)^b.salt))
			}
		}
	}
	_ = b.Close() // what is left is a temporary file
	if *b = *next; b.err != nil {
		b.entries = nil
	}
	return b.err
}
