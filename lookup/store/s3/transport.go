package s3

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"time"

	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"
)

// maxReplyBytes bounds a reply whose size is not known beforehand, of which the
// manifest is the largest.
const maxReplyBytes = 1<<31 - 2

// transport sits between the SDK and the caller's HTTP client. The SDK retries
// only until it has a reply's headers, and waits for ever on a silent
// connection. So transport reads each reply to its end under a watchdog: a
// stall or a cut body is then a failed attempt like any other.
type transport struct {
	storage *Storage
	next    awss3.HTTPClient
}

type bufferKey struct{}

// withBuffer has the body of a successful reply read straight into p, and no
// further than its end. That holds only for a ranged request: the SDK may make
// others under the same context, such as for a session, and even later.
func withBuffer(ctx context.Context, p []byte) context.Context {
	return context.WithValue(ctx, bufferKey{}, p)
}

// bufferFor returns the buffer of withBuffer, if this reply is meant for it.
func bufferFor(req *http.Request, resp *http.Response) ([]byte, bool) {
	if req.Header.Get("Range") == "" || resp.StatusCode >= http.StatusMultipleChoices {
		return nil, false
	}
	p, ok := req.Context().Value(bufferKey{}).([]byte)
	return p, ok
}

// Do makes one attempt at a request, and gives it up if it stalls.
func (t *transport) Do(req *http.Request) (*http.Response, error) {
	timeout := t.storage.stallTimeout
	ctx, cancel := context.WithCancelCause(req.Context())
	defer cancel(nil)
	watchdog := time.AfterFunc(timeout, func() { cancel(errStalled) })
	defer watchdog.Stop()
	progress := func() { watchdog.Reset(timeout) }

	req = req.WithContext(ctx)
	req.Header.Set("Accept-Encoding", "identity") // see unsignAcceptEncoding
	if req.Body != nil && req.Body != http.NoBody {
		req.Body = watchedBody{req.Body, progress}
	}
	resp, err := t.exchange(req, progress)
	if err != nil && errors.Is(context.Cause(ctx), errStalled) {
		return nil, fmt.Errorf("no progress for %v: %w", timeout, os.ErrDeadlineExceeded)
	}
	return resp, err
}

var errStalled = errors.New("stalled")

// exchange sends a request and reads its whole reply, and calls progress as bytes arrive.
func (t *transport) exchange(req *http.Request, progress func()) (*http.Response, error) {
	t.storage.requests.Add(1)
	resp, err := t.next.Do(req)
	if err != nil {
		return nil, err
	}
	body := watchedBody{resp.Body, progress}
	defer func() { _ = body.Close() }()
	progress()

	var data []byte
	if p, ok := bufferFor(req, resp); ok {
		data, err = readInto(p, body, resp)
	} else {
		data, err = io.ReadAll(io.LimitReader(body, maxReplyBytes+1))
	}
	t.storage.receivedBytes.Add(uint64(len(data)))
	if len(data) > maxReplyBytes {
		return nil, errors.New("the reply is larger than 2 GiB")
	}
	if err != nil {
		return nil, fmt.Errorf("the reply broke off after %d bytes: %w", len(data), err)
	}

	if resp.StatusCode >= http.StatusMultipleChoices {
		data = redact(data, req.Header)
	}
	resp.Body = io.NopCloser(bytes.NewReader(data))
	return resp, nil
}

// readInto reads as much of the body as the headers promise and p can hold.
func readInto(p []byte, body io.Reader, resp *http.Response) ([]byte, error) {
	promised := resp.ContentLength
	if r, ok := parseContentRange(resp.Header.Get("Content-Range")); ok {
		promised = r.last - r.first + 1
	}
	if promised >= 0 && promised < int64(len(p)) {
		p = p[:promised]
	}
	n, err := io.ReadFull(body, p)
	return p[:n], err
}

// watchedBody reports each read to the watchdog.
type watchedBody struct {
	io.ReadCloser
	progress func()
}

func (b watchedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	b.progress()
	return n, err
}

// redact removes a request's credentials from the server's complaint about it,
// which some servers quote them in.
func redact(body []byte, sent http.Header) []byte {
	// Anything shorter is a placeholder, and would match ordinary words.
	const minSecretBytes = 8
	_, credential, _ := strings.Cut(sent.Get("Authorization"), "Credential=")
	accessKey, _, _ := strings.Cut(credential, "/")
	_, signature, _ := strings.Cut(credential, "Signature=")
	secrets := []string{accessKey, signature, sent.Get("X-Amz-Security-Token"), sent.Get("X-Amz-S3session-Token")}
	for _, secret := range secrets {
		if len(secret) >= minSecretBytes {
			body = bytes.ReplaceAll(body, []byte(secret), []byte("[redacted]"))
		}
	}
	return body
}
