package s3

import (
	"cmp"
	"encoding/base64"
	"hash/crc32"
	"math/rand/v2"
	"net/http"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/ratelimit"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go/middleware"
)

const (
	defaultAttempts = 8
	idleConnections = 256
)

// NewClient returns a client for cfg, with settings that suit a store.
//
// It keeps 256 idle connections, where the SDK keeps 10: a batch of lookups has
// more requests than that in flight. It makes 8 attempts at a request, with no
// quota on retries, where the SDK makes 3 and a moment of throttling fails many
// lookups at once. It leaves alone an HTTP client that is not the SDK's, and a
// Retryer, a number of attempts or an adaptive mode in cfg. The options come last.
func NewClient(cfg aws.Config, options ...func(*awss3.Options)) *awss3.Client {
	tune := func(o *awss3.Options) {
		if client, ok := o.HTTPClient.(*awshttp.BuildableClient); ok {
			o.HTTPClient = client.WithTransportOptions(func(t *http.Transport) {
				t.MaxIdleConns = max(t.MaxIdleConns, idleConnections)
				t.MaxIdleConnsPerHost = max(t.MaxIdleConnsPerHost, idleConnections)
			})
		}
		if cfg.Retryer == nil && o.RetryMode != aws.RetryModeAdaptive {
			o.Retryer = newRetryer(cmp.Or(cfg.RetryMaxAttempts, defaultAttempts))
		}
	}
	return awss3.NewFromConfig(cfg, append([]func(*awss3.Options){tune}, options...)...)
}

func newRetryer(attempts int) aws.Retryer {
	return retry.NewStandard(func(o *retry.StandardOptions) {
		o.MaxAttempts = attempts
		o.RateLimiter = ratelimit.None
		o.Backoff = retry.BackoffDelayerFunc(func(attempt int, _ error) (time.Duration, error) {
			longest := (50 * time.Millisecond) << min(attempt, 7)
			return rand.N(longest), nil
		})
	})
}

// adapt returns a copy of client with what the storage needs of any client.
func (s *Storage) adapt(client *awss3.Client) *awss3.Client {
	return awss3.New(client.Options(), func(o *awss3.Options) {
		o.HTTPClient = &transport{storage: s, next: o.HTTPClient}
		retryer := retry.AddWithErrorCodes(o.Retryer, "ConditionalRequestConflict", "OperationAborted")
		o.Retryer = rateLimitRetryer{retryer.(aws.RetryerV2)} // the SDK's wrapper is one, whatever it wraps
		o.APIOptions = append(o.APIOptions, unsignAcceptEncoding)
		// Stored bytes carry their own checksums, and S3 has none for a range.
		o.ResponseChecksumValidation = aws.ResponseChecksumValidationWhenRequired
	})
}

// rateLimitRetryer retries HTTP 429 after at least a second. R2 and Google Cloud
// Storage answer so to a second write of a key within a second, which the probe
// and consecutive commits both make. Earlier retries would only use up attempts.
type rateLimitRetryer struct{ aws.RetryerV2 }

func (r rateLimitRetryer) IsErrorRetryable(err error) bool {
	return status(err) == http.StatusTooManyRequests || r.RetryerV2.IsErrorRetryable(err)
}

func (r rateLimitRetryer) RetryDelay(attempt int, cause error) (time.Duration, error) {
	delay, err := r.RetryerV2.RetryDelay(attempt, cause)
	if status(cause) == http.StatusTooManyRequests {
		delay = max(delay, time.Second+rand.N(250*time.Millisecond))
	}
	return delay, err
}

// unsignAcceptEncoding takes the header out before signing, and transport puts
// it back. Google Cloud Storage rewrites it before it checks the signature.
func unsignAcceptEncoding(stack *middleware.Stack) error {
	_, _ = stack.Finalize.Remove("DisableAcceptEncodingGzip") // not every operation need have it
	return nil
}

// checksum returns an upload's CRC-32 for a header, or nil if the client sends
// none. Over HTTPS the SDK would put its own in a trailer, after one chunk that
// holds the whole body, and MinIO refuses a chunk of more than 16 MiB.
func (s *Storage) checksum(data []byte) *string {
	if !s.sendsChecksums {
		return nil
	}
	sum := crc32.NewIEEE()
	_, _ = sum.Write(data)
	return new(base64.StdEncoding.EncodeToString(sum.Sum(nil)))
}
