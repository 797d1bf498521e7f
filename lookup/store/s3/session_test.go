package s3_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/credentials"
	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/skipstone/skipstone/lookup/store/s3"
)

// directoryBucket answers in memory as a bucket that needs a session does.
type directoryBucket struct{ sessions int }

func (b *directoryBucket) Do(req *http.Request) (*http.Response, error) {
	w := httptest.NewRecorder()
	if !req.URL.Query().Has("session") {
		http.ServeContent(w, req, "", time.Time{}, strings.NewReader("0123456789"))
		return w.Result(), nil
	}
	b.sessions++
	_, err := w.WriteString(`<CreateSessionResult><Credentials><SessionToken>t</SessionToken>
		<SecretAccessKey>s</SecretAccessKey><AccessKeyId>a</AccessKeyId>
		<Expiration>2999-01-01T00:00:00Z</Expiration></Credentials></CreateSessionResult>`)
	return w.Result(), err
}

// The SDK asks for a session under the context of the read that needs one, at
// times after that read has returned. The reply must stay out of its buffer.
func TestASessionDoesNotUseTheBufferOfARead(t *testing.T) {
	bucket := &directoryBucket{}
	client := awss3.New(awss3.Options{
		Region: "us-east-1", BaseEndpoint: new("http://localhost"), HTTPClient: bucket, RetryMaxAttempts: 1,
		Credentials: credentials.NewStaticCredentialsProvider("a", "s", ""),
	})
	storage, err := s3.New(client, "b--use1-az4--x-s3", "", s3.Options{})
	if err != nil {
		t.Fatal(err)
	}
	f, err := storage.Open(t.Context(), "x")
	if err != nil {
		t.Fatal(err)
	}
	p := make([]byte, 4)
	if err := f.ReadAt(t.Context(), p, 2); err != nil || string(p) != "2345" || bucket.sessions != 1 {
		t.Errorf("read %q after %d sessions: %v", p, bucket.sessions, err)
	}
}
