package s3

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"
	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/lookup/storage"
)

const (
	maxParts      = 10_000 // the most that S3 accepts
	partsInFlight = 2
)

// Create starts an object, which appears whole at Commit or not at all. One
// that fits in a part is a single PUT. The parts of a larger one go up under ctx
// while the next is being written.
func (s *Storage) Create(ctx context.Context, name string) (storage.Upload, error) {
	if err := s.checkWritable(ctx); err != nil {
		return nil, err
	}
	u := &upload{storage: s, name: name}
	u.ctx, u.cancel = context.WithCancelCause(ctx)
	return u, nil
}

// upload is an object that is being written.
type upload struct {
	storage *Storage
	name    string
	ctx     context.Context // of the parts, which the first failure cancels
	cancel  context.CancelCauseFunc

	buffer    []byte
	sizeBytes int64
	state     uploadState

	// These are set once the object outgrows one part.
	id       *string
	checksum types.ChecksumAlgorithm
	parts    []*types.CompletedPart
	spare    chan []byte // buffers that no request is using
	sending  sync.WaitGroup
}

// uploadState changes in this way:
//
//	writing → uncertain → finished, by Commit, which stops halfway if it fails
//	writing or uncertain → finished, by Abort
type uploadState uint8

const (
	writing   uploadState = iota
	uncertain             // Commit failed, and the object may exist
	finished              // committed or aborted
)

// inParts reports whether the object has outgrown one part.
func (u *upload) inParts() bool { return u.id != nil }

// Write sends a part only once a byte follows it, so that an object of exactly
// one part is still a single PUT.
func (u *upload) Write(p []byte) (int, error) {
	if err := u.usable(); err != nil {
		return 0, err
	}
	partBytes := u.storage.partBytes
	written := 0
	for written < len(p) {
		if len(u.buffer) == partBytes {
			if err := u.sendPart(); err != nil {
				u.stop(err)
				return written, u.failure(err)
			}
		}
		n := min(len(p)-written, partBytes-len(u.buffer))
		u.reserve(n)
		u.buffer = append(u.buffer, p[written:written+n]...)
		u.sizeBytes += int64(n)
		written += n
	}
	return written, nil
}

// reserve makes room for n more bytes. Most files are far smaller than a part,
// so the first buffer grows, but never past a part as append's would.
func (u *upload) reserve(n int) {
	need := len(u.buffer) + n
	if need <= cap(u.buffer) {
		return
	}
	size := u.storage.partBytes
	if !u.inParts() {
		size = min(size, max(need, 4*cap(u.buffer)))
	}
	u.buffer = append(make([]byte, 0, size), u.buffer...)
}

// usable says why the upload takes no more calls, or returns nil.
func (u *upload) usable() error {
	if u.state != writing {
		return fmt.Errorf("upload of %s: %w", u.storage.url(u.name), fault.ErrClosed)
	}
	if err := u.stopped(); err != nil {
		return u.failure(err)
	}
	return nil
}

// partError tells the upload's own failure from a cause that the caller gave
// to its context.
type partError struct{ error }

// stop ends the parts under way, and makes err the reason.
func (u *upload) stop(err error) { u.cancel(partError{err}) }

// stopped says why no more parts can be sent, or returns nil.
func (u *upload) stopped() error {
	if u.ctx.Err() == nil {
		return nil
	}
	if part, ok := errors.AsType[partError](context.Cause(u.ctx)); ok {
		return part.error
	}
	return u.ctx.Err()
}

func (u *upload) failure(err error) error { return u.storage.failure(u.name, fault.NoOffset, err) }

// begin turns the upload into one of several parts.
func (u *upload) begin() error {
	s := u.storage
	// The server expects the parts' checksums to be announced here, and listed at the end.
	if s.sendsChecksums {
		u.checksum = types.ChecksumAlgorithmCrc32
	}
	out, err := s.client.CreateMultipartUpload(u.ctx, &awss3.CreateMultipartUploadInput{
		Bucket: &s.bucket, Key: s.key(u.name), ChecksumAlgorithm: u.checksum,
	})
	if err != nil {
		return err
	}
	u.id = new(aws.ToString(out.UploadId))
	u.spare = make(chan []byte, partsInFlight+1)
	for range partsInFlight {
		u.spare <- nil // an empty buffer, which reserve allocates when it is needed
	}
	return nil
}

// sendPart starts sending the buffer, and waits for another to fill.
func (u *upload) sendPart() error {
	s := u.storage
	if len(u.parts) == maxParts {
		return fmt.Errorf("the file needs more than %d parts of %d bytes: raise PartBytes", maxParts, s.partBytes)
	}
	if !u.inParts() {
		if err := u.begin(); err != nil {
			return err
		}
	}

	data := u.buffer
	part := &types.CompletedPart{PartNumber: new(int32(len(u.parts) + 1))}
	u.parts = append(u.parts, part)
	u.sending.Go(func() {
		if err := u.putPart(part, data); err != nil {
			u.stop(err)
		}
		u.spare <- data[:0]
	})
	u.buffer = <-u.spare
	return u.stopped()
}

// putPart sends data, and notes in part what completing the upload needs to know of it.
func (u *upload) putPart(part *types.CompletedPart, data []byte) error {
	s := u.storage
	out, err := s.client.UploadPart(u.ctx, &awss3.UploadPartInput{
		Bucket:            &s.bucket,
		Key:               s.key(u.name),
		UploadId:          u.id,
		PartNumber:        part.PartNumber,
		Body:              bytes.NewReader(data),
		ChecksumAlgorithm: u.checksum,
		ChecksumCRC32:     s.checksum(data),
	})
	if err != nil {
		return err
	}
	part.ETag = out.ETag
	if s.sendsChecksums {
		part.ChecksumCRC32 = out.ChecksumCRC32
	}
	return nil
}

// Commit makes the object appear. If it fails, the object may exist all the same,
// and Abort removes it.
func (u *upload) Commit(ctx context.Context) error {
	if err := u.usable(); err != nil {
		return err
	}
	u.state = uncertain
	var err error
	if u.inParts() {
		err = u.complete(ctx)
	} else {
		_, err = u.storage.client.PutObject(ctx, u.storage.putInput(u.name, u.buffer))
	}
	if err != nil {
		return u.failure(err)
	}
	u.release()
	return nil
}

// complete sends the last part, waits for them all, and has the server join them.
func (u *upload) complete(ctx context.Context) error {
	s := u.storage
	unlink := context.AfterFunc(ctx, func() { u.stop(ctx.Err()) }) // the parts have another context
	defer unlink()
	if err := u.sendPart(); err != nil {
		return err
	}
	u.sending.Wait()
	if err := u.stopped(); err != nil {
		return err
	}

	list := &types.CompletedMultipartUpload{}
	for _, part := range u.parts {
		list.Parts = append(list.Parts, *part)
	}
	_, err := s.client.CompleteMultipartUpload(ctx, &awss3.CompleteMultipartUploadInput{
		Bucket: &s.bucket, Key: s.key(u.name), UploadId: u.id, MultipartUpload: list,
	})
	if code(err) == "NoSuchUpload" {
		// An attempt whose reply was lost may have completed it. Names are never
		// used twice, so an object of this size is ours.
		head, headErr := s.head(ctx, u.name)
		if headErr == nil && aws.ToInt64(head.ContentLength) == u.sizeBytes {
			return nil
		}
	}
	return err
}

// Abort discards what was written. After a successful Commit it does nothing.
func (u *upload) Abort() error {
	if u.state == finished {
		return nil
	}
	mayExist := u.state == uncertain
	u.release()

	s := u.storage
	ctx, cancel := tidyContext(u.ctx)
	defer cancel()
	if u.inParts() {
		_, err := s.client.AbortMultipartUpload(ctx, &awss3.AbortMultipartUploadInput{
			Bucket: &s.bucket, Key: s.key(u.name), UploadId: u.id,
		})
		if err != nil && code(err) != "NoSuchUpload" {
			return u.failure(err)
		}
	}
	if mayExist {
		return s.remove(ctx, u.name)
	}
	return nil
}

// release finishes the upload: it ends the parts under way, and frees the buffers.
func (u *upload) release() {
	u.cancel(nil)
	u.sending.Wait()
	u.state = finished
	u.buffer, u.spare = nil, nil
}
