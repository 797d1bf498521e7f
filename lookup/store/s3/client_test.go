package s3_test

import (
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/skipstone/skipstone/internal/test/s3test"
	"github.com/skipstone/skipstone/internal/test/storagetest"
	"github.com/skipstone/skipstone/lookup/store/s3"
)

func (s site) config() aws.Config {
	return aws.Config{
		Region: s3test.Region, BaseEndpoint: &s.URL,
		Credentials: credentials.NewStaticCredentialsProvider(s3test.AccessKey, s3test.SecretKey, ""),
	}
}

func sendOneByte(x *s3test.Exchange) { x.Send(s3test.Reply{Status: http.StatusOK, Body: []byte{1}}) }

// readAtOnce makes n reads concurrently, through a storage on NewClient.
func readAtOnce(t *testing.T, site site) func(n int) {
	storage, err := s3.New(s3.NewClient(site.config()), s3test.Bucket, site.prefix, s3.Options{})
	must(t, err)
	return func(n int) {
		var readers sync.WaitGroup
		for range n {
			readers.Go(func() {
				_, err := storagetest.ReadRange(t.Context(), storage, "segments/a", 0, 1)
				wantError(t, "read", err, nil)
			})
		}
		readers.Wait()
	}
}

func TestNewClientOutlastsAMomentOfThrottling(t *testing.T) {
	t.Parallel()
	began := sync.OnceValue(time.Now)
	site := fakeSite(t, func(x *s3test.Exchange) {
		if time.Since(began()) < 150*time.Millisecond {
			s3test.Refuse(http.StatusServiceUnavailable, "ServiceUnavailable")(x)
		} else {
			sendOneByte(x)
		}
	})
	readAtOnce(t, site)(200)
	if n := len(site.Take()); n <= 200 {
		t.Errorf("%d requests: none was refused", n)
	}
}

func TestNewClientKeepsItsConnections(t *testing.T) {
	t.Parallel()
	const inFlight, rounds = 64, 8
	site := fakeSite(t, nil)
	read := readAtOnce(t, site)
	for range rounds {
		var arrived sync.WaitGroup
		arrived.Add(inFlight)
		site.Set(func(x *s3test.Exchange) {
			arrived.Done()
			arrived.Wait()
			sendOneByte(x)
		})
		read(inFlight)
	}
	if n := site.Connections(); n > 2*inFlight {
		t.Errorf("%d connections for %d rounds of %d requests", n, rounds, inFlight)
	}
}

func TestNewClientKeepsTheCallersChoices(t *testing.T) {
	for name, c := range map[string]struct {
		cfg      aws.Config
		option   func(*awss3.Options)
		attempts int
	}{
		"none":          {attempts: 8},
		"attempts":      {cfg: aws.Config{RetryMaxAttempts: 2}, attempts: 2},
		"adaptive mode": {cfg: aws.Config{RetryMode: aws.RetryModeAdaptive}, attempts: 3},
		"a retryer":     {cfg: aws.Config{Retryer: func() aws.Retryer { return aws.NopRetryer{} }}, attempts: 1},
		"an option":     {option: func(o *awss3.Options) { o.Retryer = aws.NopRetryer{} }, attempts: 1},
	} {
		if c.option == nil {
			c.option = func(*awss3.Options) {}
		}
		c.cfg.HTTPClient = new(http.Client)
		got := s3.NewClient(c.cfg, c.option).Options()
		if got.Retryer.MaxAttempts() != c.attempts || got.HTTPClient != c.cfg.HTTPClient {
			t.Errorf("%s: %d attempts through a %T, want %d through the caller's client",
				name, got.Retryer.MaxAttempts(), got.HTTPClient, c.attempts)
		}
	}
}
