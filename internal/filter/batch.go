package filter

// MayContainHashes sets results[i] to MayContainHash(hashes[i]).
func (f *Filter) MayContainHashes(hashes []uint64, results []bool) {
	for i, hash := range hashes {
		results[i] = f.MayContainHash(hash)
	}
}
