package p

var (
	blockOffset int64
	key         []byte
	liveFiles   []index.File
)

func read(file index.File, part int64) {}
