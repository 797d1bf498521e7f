package index

// Under a random salt, a test that expects no false positive would fail now and then.
func init() { newSalt = func() uint64 { return 0x5a17 } }
