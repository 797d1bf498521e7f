package routing

var (
	interleave  = interleaveGo
	split       = splitGo
	packValues  = packValuesGo
	packRests   = packRestsGo
	packSlots   = packSlotsGo
	unpackSlots = unpackSlotsGo
	join        = joinGo
)
