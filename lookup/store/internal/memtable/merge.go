package memtable

// Merge returns the records of some sorted tables as one, in which the last table
// that has a key wins. It changes none of them, and returns a single table as it is.
func Merge(tables []*Table) *Table {
	if len(tables) == 1 {
		return tables[0]
	}
	merged := new(Table)
	for _, table := range tables {
		for _, s := range table.slots {
			merged.Add(table.record(s))
		}
	}
	merged.Sort(false)
	return merged
}
