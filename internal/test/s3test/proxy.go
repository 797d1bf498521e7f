package s3test

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"
)

// Proxy stands between a client and the server. It records each request, and
// lets a rule decide its fate.
type Proxy struct {
	URL string

	t      testing.TB
	target string
	client *http.Client
	server *httptest.Server

	connections atomic.Int64

	mu   sync.Mutex
	rule Rule
	seen []string
}

// Rule answers a request by calling the methods of x. One that gives no answer
// lets the request through. It is called concurrently.
type Rule func(x *Exchange)

// NewProxy starts a proxy for target, which lasts as long as the test. A proxy
// whose rule answers everything needs no target.
func NewProxy(t testing.TB, target string) *Proxy {
	return startProxy(t, target, (*httptest.Server).Start)
}

// NewTLSProxy starts a proxy for target that speaks HTTPS to its clients, which
// need [Proxy.Trust]. It lasts as long as the test.
func NewTLSProxy(t testing.TB, target string) *Proxy {
	return startProxy(t, target, (*httptest.Server).StartTLS)
}

func startProxy(t testing.TB, target string, start func(*httptest.Server)) *Proxy {
	transport := &http.Transport{MaxIdleConnsPerHost: 64, DisableCompression: true}
	p := &Proxy{t: t, target: target, client: &http.Client{Transport: transport}}
	p.server = httptest.NewUnstartedServer(http.HandlerFunc(p.serve))
	p.server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			p.connections.Add(1)
		}
	}
	start(p.server)
	p.URL = p.server.URL
	t.Cleanup(func() {
		p.server.CloseClientConnections()
		p.server.Close()
		transport.CloseIdleConnections()
	})
	return p
}

// Trust is the option of a [Client] that accepts the proxy's certificate.
func (p *Proxy) Trust(o *awss3.Options) { o.HTTPClient = p.server.Client() }

// Connections returns how many connections clients have opened.
func (p *Proxy) Connections() int { return int(p.connections.Load()) }

// Set replaces the rule. Nil lets everything through.
func (p *Proxy) Set(rule Rule) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.rule = rule
}

// Take returns the requests since the last call, each as "METHOD /path?query".
func (p *Proxy) Take() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	seen := p.seen
	p.seen = nil
	return seen
}

// Matching counts the requests that contain every one of parts.
func Matching(requests []string, parts ...string) int {
	n := 0
	for _, request := range requests {
		if containsAll(request, parts) {
			n++
		}
	}
	return n
}

func containsAll(request string, parts []string) bool {
	for _, part := range parts {
		if !strings.Contains(request, part) {
			return false
		}
	}
	return true
}

// Times applies rule to the first n requests that contain every one of parts.
func Times(n int, rule Rule, parts ...string) Rule {
	var mu sync.Mutex
	return func(x *Exchange) {
		mu.Lock()
		hit := n > 0 && x.Is(parts...)
		if hit {
			n--
		}
		mu.Unlock()
		if hit {
			rule(x)
		}
	}
}

func (p *Proxy) serve(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		panic(http.ErrAbortHandler)
	}
	x := &Exchange{Request: r, proxy: p, w: w, body: body}
	p.mu.Lock()
	p.seen = append(p.seen, x.line())
	rule := p.rule
	p.mu.Unlock()
	if rule != nil {
		rule(x)
	}
	if !x.answered {
		x.Send(x.Forward())
	}
}

// Exchange is one request on its way. A rule may change Request's headers and query.
type Exchange struct {
	Request *http.Request

	proxy    *Proxy
	w        http.ResponseWriter
	body     []byte
	answered bool
}

// Reply is a whole answer.
type Reply struct {
	Status int
	Header http.Header
	Body   []byte
}

// Refusal is an error as S3 words it.
func Refusal(status int, code, message string) Reply {
	body := fmt.Appendf(nil, "<Error><Code>%s</Code><Message>%s</Message></Error>", code, message)
	return Reply{Status: status, Header: http.Header{}, Body: body}
}

func (x *Exchange) line() string { return x.Request.Method + " " + x.Request.URL.RequestURI() }

// Is reports whether the request contains every one of parts.
func (x *Exchange) Is(parts ...string) bool { return containsAll(x.line(), parts) }

// Answered reports whether a reply has been begun.
func (x *Exchange) Answered() bool { return x.answered }

// Forward signs the request anew, sends it to the server and returns the reply.
// It still works after the client has given up.
func (x *Exchange) Forward() Reply {
	reply, err := x.forward()
	if err != nil {
		x.proxy.t.Errorf("forwarding %s: %v", x.line(), err)
		return Refusal(http.StatusBadGateway, "BadGateway", "the proxy failed")
	}
	return reply
}

func (x *Exchange) forward() (Reply, error) {
	req, err := http.NewRequest(x.Request.Method, x.proxy.target+x.Request.URL.RequestURI(), bytes.NewReader(x.body))
	if err != nil {
		return Reply{}, err
	}
	req.Header = x.Request.Header.Clone()
	for _, name := range []string{"Authorization", "Content-Length", "Expect"} {
		req.Header.Del(name)
	}
	signer := v4.NewSigner(func(o *v4.SignerOptions) { o.DisableURIPathEscaping = true })
	identity := aws.Credentials{AccessKeyID: AccessKey, SecretAccessKey: SecretKey}
	bodyHash := req.Header.Get("X-Amz-Content-Sha256")
	if err := signer.SignHTTP(req.Context(), identity, req, bodyHash, "s3", Region, time.Now()); err != nil {
		return Reply{}, err
	}

	resp, err := x.proxy.client.Do(req)
	if err != nil {
		return Reply{}, err
	}
	defer func() { _ = resp.Body.Close() }()
	body, err := io.ReadAll(resp.Body)
	return Reply{Status: resp.StatusCode, Header: resp.Header, Body: body}, err
}

// Send gives the client a whole reply.
func (x *Exchange) Send(reply Reply) { x.SendPart(reply, len(reply.Body)) }

// SendPart promises the client a whole reply, and sends the first n bytes of its body.
func (x *Exchange) SendPart(reply Reply, n int) {
	x.answered = true
	maps.Copy(x.w.Header(), reply.Header)
	if x.Request.Method != http.MethodHead {
		x.w.Header().Set("Content-Length", strconv.Itoa(len(reply.Body)))
	}
	x.w.WriteHeader(reply.Status)
	x.SendMore(reply.Body[:n])
}

// SendMore continues the body that SendPart began.
func (x *Exchange) SendMore(data []byte) {
	_, _ = x.w.Write(data)
	_ = http.NewResponseController(x.w).Flush()
}

// Drop breaks the connection. It does not return.
func (x *Exchange) Drop() { panic(http.ErrAbortHandler) }

// Stall is silent until the client gives up. It does not return.
func (x *Exchange) Stall() {
	<-x.Request.Context().Done()
	x.Drop()
}

// LoseReply is the rule that lets a request take effect and drops its reply.
func LoseReply(x *Exchange) {
	x.Forward()
	x.Drop()
}

// Refuse is the rule that answers with an error, which the server never sees.
func Refuse(status int, code string) Rule {
	return func(x *Exchange) { x.Send(Refusal(status, code, "refused by the proxy")) }
}
