package jsonstring

import "strconv"

// MemberNames gives each column a name of its own in a JSON object, where a
// repeated one would hide a cell. A column without a name goes by its number.
func MemberNames(names []string) []string {
	taken := make(map[string]bool, len(names)) // what a made-up name must not be
	for _, name := range names {
		taken[name] = true
	}

	members := make([]string, len(names))
	given := map[string]bool{}
	for i, name := range names {
		if name == "" || given[name] {
			name = makeUpName(name, i+1, taken)
			taken[name] = true
		}
		given[name] = true
		members[i] = name
	}
	return members
}

// makeUpName returns a name such as "v_3" or "3" that is not taken.
func makeUpName(name string, number int, taken map[string]bool) string {
	if name != "" {
		name += "_"
	}
	name += strconv.Itoa(number)
	for taken[name] {
		name += "_"
	}
	return name
}
