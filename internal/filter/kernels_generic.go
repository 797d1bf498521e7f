package filter

func fillBlocked(body []byte, salt uint64, run []uint64) { fillBlockedGo(body, salt, run) }

func probeBlocked(body []byte, x uint64) bool { return probeBlockedGo(body, x) }
