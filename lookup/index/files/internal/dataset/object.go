package dataset

import (
	"context"
	"errors"
	"io/fs"
)

// The sizes of an object's window.
const (
	firstWindowBytes = 512 << 10
	maxWindowBytes   = 8 << 20
)

// openObject is the content of a file in a bucket. Since each read is a
// request, it fetches a window around what is asked for.
type openObject struct {
	bucket *bucket
	listed File
	object Object

	window      []byte
	windowStart int64
}

func (s *Source) openInBucket(ctx context.Context, listed File) (content, error) {
	name, key := splitURL(listed.Name)
	b, err := s.bucket(ctx, name)
	if err != nil {
		return nil, err
	}
	return &openObject{bucket: b, listed: listed, object: Object{Key: key, Version: listed.Version, SizeBytes: listed.SizeBytes}}, nil
}

func (*openObject) Close() error { return nil }
func (*openObject) writeBack()   {}

// describe can give the listed file, since every read checks its version.
func (o *openObject) describe() (File, error) { return o.listed, nil }

func (o *openObject) windowEnd() int64 { return o.windowStart + int64(len(o.window)) }

func (o *openObject) readAt(ctx context.Context, p []byte, offset int64) (fetchedBytes int64, err error) {
	if o.windowStart <= offset && offset < o.windowEnd() {
		n := copy(p, o.window[offset-o.windowStart:])
		p = p[n:]
		offset += int64(n)
	}
	if len(p) == 0 {
		return 0, nil
	}

	start, sizeBytes := o.nextWindow(offset, int64(len(p)))
	if int64(cap(o.window)) < sizeBytes {
		o.window = make([]byte, sizeBytes)
	}
	o.window = o.window[:sizeBytes]
	o.windowStart = start
	if err := o.bucket.ReadAt(ctx, o.object, o.window, start); err != nil {
		o.window = o.window[:0]
		if errors.Is(err, fs.ErrNotExist) {
			return 0, ErrChanged
		}
		return 0, err
	}

	copy(p, o.window[offset-start:])
	return sizeBytes, nil
}

// nextWindow chooses what to fetch for a read that the window does not hold.
// The window doubles while reads follow one another.
func (o *openObject) nextWindow(offset, wantedBytes int64) (start, sizeBytes int64) {
	follows := offset == o.windowEnd()

	sizeBytes = firstWindowBytes
	if follows {
		doubled := min(2*int64(len(o.window)), maxWindowBytes)
		sizeBytes = max(sizeBytes, doubled)
	}
	sizeBytes = min(sizeBytes, o.object.SizeBytes-offset)
	sizeBytes = max(sizeBytes, wantedBytes)
	if follows || sizeBytes >= firstWindowBytes {
		return offset, sizeBytes
	}

	// A jump to near the end takes in what comes before it, as a footer needs.
	end := offset + sizeBytes
	start = max(0, end-firstWindowBytes)
	return start, end - start
}
