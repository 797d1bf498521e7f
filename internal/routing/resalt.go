package routing

import "github.com/skipstone/skipstone/internal/filter"

// Resalt gives the entries another salt, for a writer that has lost the race to
// create a store. It holds them twice meanwhile. An error is final: Add and Write
// return it too.
func (b *Builder) Resalt(salt uint64) error {
	if b.err != nil || salt == b.salt {
		return b.err
	}

	resalted := &Builder{salt: salt, limit: b.limit, members: b.members}
	err := b.copyTo(resalted)
	_ = b.Close() // it can fail only to remove a temporary file
	*b = *resalted
	if err != nil {
		return b.fail(err)
	}
	return nil
}

// copyTo adds every entry to another builder, by undoing its salt.
func (b *Builder) copyTo(other *Builder) error {
	for _, run := range b.sources(unchanged(b.members)) {
		for {
			batch, err := run.next()
			if err != nil {
				return err
			}
			if len(batch) == 0 {
				break
			}
			for _, e := range batch {
				hash := filter.Unmix(e.hash) ^ b.salt
				if err := other.Add(int(e.member), hash); err != nil {
					return err
				}
			}
		}
	}
	return nil
}
