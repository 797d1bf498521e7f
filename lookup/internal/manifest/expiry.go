package manifest

import "time"

// DefaultGrace is how long a file stays after it has left the store.
const DefaultGrace = time.Hour

// Commits remove retired filters by themselves, so that a store which only grows
// needs no clean-up. A reader that misses one loses nothing but time, so they stay
// for the grace period only while they are few and small.
const (
	// The retired ones may take 5/4 of the bytes of the live filters, or minRetiredBytes.
	minRetiredBytes = 1 << 20
	// Past maxRetiredFiles, the older half goes at once, so that the deletes overlap.
	maxRetiredFiles = 48
	// maxExpired bounds the deletes of one commit. It is well above what one retires.
	maxExpired = 64
)

// expiredBy returns the retired derived files that a commit of e should remove, oldest first.
func (m *Manifest) expiredBy(e *Edit, now time.Time) []File {
	if m.retiredDerived.Len() == 0 {
		return nil
	}
	next := m.Preview(e)
	var liveBytes, retiredBytes int64
	for _, f := range next.Filters {
		liveBytes += f.SizeBytes
	}
	for _, r := range m.leftUnused(e, next) {
		if r.File.Kind.Derived() {
			retiredBytes += r.SizeBytes
		}
	}
	for _, r := range m.retiredDerived.All() {
		retiredBytes += r.SizeBytes
	}
	allowedBytes := max(liveBytes+liveBytes/4, minRetiredBytes)
	surplusFiles := 0
	if m.retiredDerived.Len() > maxRetiredFiles {
		surplusFiles = m.retiredDerived.Len() - maxRetiredFiles/2
	}
	cutoff := now.Add(-DefaultGrace).UnixMilli()

	var expired []File
	for i, r := range m.retiredDerived.All() {
		mayStay := i >= surplusFiles && retiredBytes <= allowedBytes && r.UnixMilli >= cutoff
		if mayStay || i == maxExpired {
			break
		}
		expired = append(expired, r.File)
		retiredBytes -= r.SizeBytes
	}
	return expired
}
