package s3

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"

	"github.com/aws/aws-sdk-go-v2/aws/retry"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/credentials/processcreds"
	"github.com/aws/smithy-go"

	"github.com/skipstone/skipstone/internal/fault"
)

// failure turns an error from the SDK into one that names the object.
func (s *Storage) failure(name string, offset int64, err error) error {
	switch {
	case errors.Is(err, context.Canceled):
		return fmt.Errorf("%s: %w", s.url(name), context.Canceled)
	case code(err) == "NoSuchBucket":
		err = ErrNoBucket
	case code(err) == "NoSuchKey":
		err = fs.ErrNotExist
	default:
		err = describe(err)
	}
	return s.ioError(name, offset, err)
}

// ioError places an error under the store's own name for the file, by which
// the store looks it up in the manifest.
func (s *Storage) ioError(name string, offset int64, err error) error {
	return fault.IO(name, offset, fmt.Errorf("%s: %w", s.url(name), err))
}

// requestError is the SDK's error under a shorter message.
type requestError struct {
	message string
	cause   error
}

func (e *requestError) Error() string { return e.message }

func (e *requestError) As(target any) bool { return errors.As(e.cause, target) }

// Is hides the errors that, from a storage, are statements about the file or
// the server. A dropped connection is not a short segment, and a missing token file
// is not a missing store.
func (e *requestError) Is(target error) bool {
	switch target {
	case io.EOF, io.ErrUnexpectedEOF, fs.ErrNotExist, errors.ErrUnsupported:
		return false
	}
	return errors.Is(e.cause, target)
}

// describe shortens the SDK's message to what an operator needs, with no credential in it.
func describe(err error) error {
	if _, ok := errors.AsType[*processcreds.ProviderError](err); ok {
		// The SDK's message quotes what the program printed.
		return errors.New("the configured credential_process gave no usable credentials")
	}
	api, isAPI := errors.AsType[smithy.APIError](err)
	reply, isReply := errors.AsType[*awshttp.ResponseError](err)
	if !isAPI || !isReply {
		return &requestError{message: err.Error(), cause: err}
	}

	message := api.ErrorCode()
	if text := api.ErrorMessage(); text != "" {
		message += ": " + text
	}
	message += fmt.Sprintf(" (HTTP %d", reply.HTTPStatusCode())
	if id := reply.ServiceRequestID(); id != "" {
		message += ", request " + id
	}
	if exhausted, ok := errors.AsType[*retry.MaxAttemptsError](err); ok {
		message += fmt.Sprintf(", %d attempts", exhausted.Attempt)
	}
	message += ")"

	wrongRegion := status(err) == http.StatusMovedPermanently || status(err) == http.StatusBadRequest
	if region := reply.Response.Header.Get("X-Amz-Bucket-Region"); wrongRegion && region != "" {
		message += "; the bucket is in region " + region
	}
	return &requestError{message: message, cause: err}
}

// status returns the HTTP status of the reply that caused err, or 0.
func status(err error) int {
	if reply, ok := errors.AsType[*awshttp.ResponseError](err); ok {
		return reply.HTTPStatusCode()
	}
	return 0
}

// code returns the S3 error code of the reply that caused err, or "".
func code(err error) string {
	if api, ok := errors.AsType[smithy.APIError](err); ok {
		return api.ErrorCode()
	}
	return ""
}

// conditionFailed reports whether the server refused a conditional PUT because
// the object was not as required. For If-Match on a missing key, AWS answers 404.
func conditionFailed(err error) bool {
	return status(err) == http.StatusPreconditionFailed || code(err) == "NoSuchKey"
}
