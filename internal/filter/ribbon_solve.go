package filter

import "math/bits"

// solve substitutes backwards. Each column's state is the solution for the 64
// slots from the current one on, which at a group's start is the word to store.
// Narrow groups come first because an equation reaches only to its right.
func solve(out []byte, l *ribbonLayout, rows []*page) {
	var state [maxParam]uint64
	for group := l.groups(); group > 0; {
		group--
		word, width := groupAt(group, l.columns, l.narrow)
		solveGroup(&state, int(width), keptGroup(rows, group))
		for column, solution := range state[:width] {
			le.PutUint64(out[8*(word+uint64(column)):], solution)
		}
	}
}

func solveGroup(state *[maxParam]uint64, width int, rows *[groupSlots]row) {
	if !hasAVX2 {
		solveGroupGo(state, width, rows)
		return
	}
	for column := 0; column < width; column += 8 {
		solveColumnsBMI(&state[column], &rows[0].coefficients, uint64(column))
	}
}

// solveGroupGo advances several columns at a time, so it may advance some past width.
func solveGroupGo(state *[maxParam]uint64, width int, rows *[groupSlots]row) {
	step := func(s, coefficients, want uint64) uint64 {
		s <<= 1
		return s | (uint64(bits.OnesCount64(s&coefficients))^want)&1
	}
	for column := 0; column < width; column += 4 {
		s := (*[4]uint64)(state[column:])
		s0, s1, s2, s3 := s[0], s[1], s[2], s[3]
		for i := groupSlots - 1; i >= 0; i-- {
			c, f := rows[i].coefficients, rows[i].fingerprint>>(column&63)
			s0, s1, s2, s3 = step(s0, c, f), step(s1, c, f>>1), step(s2, c, f>>2), step(s3, c, f>>3)
		}
		*s = [4]uint64{s0, s1, s2, s3}
	}
}
