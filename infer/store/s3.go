package store

import (
	"cmp"
	"context"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/smithy-go/encoding/httpbinding"

	"github.com/cnn/cnn/infer"
	"github.com/cnn/cnn/infer/serving"
)

const (
	emptySHA256     = "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"
	responseTimeout = 10 * time.Second
	idleConnections = 64
	checkTimeout    = 3 * time.Second
	checkKey        = "cnn-bucket-check" // of no object
)

var (
	bucketName = regexp.MustCompile(`^\w[\w.-]+$`)
	regionName = regexp.MustCompile(`^[a-z0-9-]+$`)
)

// bucket makes the one request that we need, GetObject, with the SDK's credentials and signer. The SDK's
// client for S3 would bring a hundred other requests into the binary.
type bucket struct {
	name, prefix string
	endpoint     string // AWS's own if empty
	credentials  aws.CredentialsProvider
	signer       *v4.Signer
	transport    http.RoundTripper // and no client, since a redirect could lead anywhere

	region   atomic.Pointer[string]
	lastRead atomic.Pointer[string] // the key of an object that could be read
}

// newBucket takes BUCKET/, or BUCKET/PREFIX/.
func newBucket(ctx context.Context, location string) (*bucket, error) {
	b := &bucket{signer: v4.NewSigner(func(o *v4.SignerOptions) { o.DisableURIPathEscaping = true })}
	b.name, b.prefix, _ = strings.Cut(location, "/")
	if !bucketName.MatchString(b.name) || !isPlainKey(b.prefix+"key") {
		return nil, errors.New("it must be s3://BUCKET, or s3://BUCKET/PREFIX with no empty or dotted part")
	}
	settings, err := config.LoadDefaultConfig(ctx, config.WithHTTPClient(awshttp.NewBuildableClient()))
	if err != nil {
		return nil, err
	}
	b.credentials, b.endpoint = settings.Credentials, strings.TrimRight(endpointOf(ctx, settings), "/")
	if parsed, err := url.Parse(b.endpoint); b.endpoint != "" && (err != nil || parsed.Scheme != "http" && parsed.Scheme != "https") {
		return nil, fmt.Errorf("the endpoint %q must start with http:// or https://", b.endpoint)
	}
	b.region.Store(new(cmp.Or(settings.Region, "us-east-1")))
	transport := settings.HTTPClient.(*awshttp.BuildableClient).GetTransport() // with any AWS_CA_BUNDLE
	transport.MaxIdleConnsPerHost, transport.ResponseHeaderTimeout, transport.DisableCompression = idleConnections, responseTimeout, true
	b.transport = transport
	return b, b.checkExists(ctx)
}

// checkExists asks for an object, since we may have no other right. A store that is down is waited for later.
func (b *bucket) checkExists(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	object, _, err := b.open(ctx, checkKey)
	if err == nil {
		return object.Close()
	}
	if refused := refusalIn(err); refused != nil && (refused.Code == "NoSuchBucket" || refused.Code == "InvalidBucketName") {
		return fmt.Errorf("%w; check the bucket's name, and any endpoint", refused)
	}
	return nil
}

// endpointOf goes by the SDK's order: in the environment and then in the profile, S3's own endpoint before the general one.
func endpointOf(ctx context.Context, settings aws.Config) string {
	for _, source := range settings.ConfigSources {
		var own, general string
		switch source := source.(type) {
		case config.EnvConfig:
			own, _, _ = source.GetServiceBaseEndpoint(ctx, "S3") // Neither can fail.
			general = source.BaseEndpoint
		case config.SharedConfig:
			own, _, _ = source.GetServiceBaseEndpoint(ctx, "S3")
			general = source.BaseEndpoint
		}
		if endpoint := cmp.Or(own, general); endpoint != "" {
			return endpoint
		}
	}
	return ""
}

func (b *bucket) url(region, key string) string {
	path := "/" + httpbinding.EscapePath(b.prefix+key, false)
	host := "s3." + region + ".amazonaws.com"
	if strings.HasPrefix(region, "cn-") {
		host += ".cn"
	}
	switch {
	case b.endpoint != "":
		return b.endpoint + "/" + b.name + path
	case strings.ContainsAny(b.name, "._"): // AWS's certificate would not cover such a host.
		return "https://" + host + "/" + b.name + path
	}
	return "https://" + b.name + "." + host + path
}

// refusal is an answer other than the object.
type refusal struct {
	Code, Message string
	status        int
	region        string // the bucket's, if the store says
}

func (r *refusal) Error() string {
	return strings.TrimSpace(fmt.Sprintf("the store answers %d %.100s %.300s", r.status, cmp.Or(r.Code, http.StatusText(r.status)), r.Message))
}

// mayConcernTheKey is false where the store is busy or broken, or has said that the bucket is missing.
func (r *refusal) mayConcernTheKey() bool {
	return r.status < http.StatusInternalServerError && r.status != http.StatusTooManyRequests && r.status != http.StatusRequestTimeout &&
		r.Code != "NoSuchBucket" && r.Code != "RequestTimeout"
}

func (r *refusal) isMissingKey() bool { return r != nil && r.Code == "NoSuchKey" }

func refusalIn(err error) *refusal {
	refused, _ := errors.AsType[*refusal](err)
	return refused
}

func (b *bucket) open(ctx context.Context, key string) (io.ReadCloser, int64, error) {
	object, size, err := b.get(ctx, key)
	if refused := refusalIn(err); refused != nil && regionName.MatchString(refused.region) {
		b.region.Store(&refused.region)
		object, size, err = b.get(ctx, key)
	}
	// "Access denied" may be about one object, or one that is missing where we may not list the bucket. It
	// may as well be about all, and then no image must be given up. Another object tells which.
	refused := refusalIn(err)
	if refused != nil && !refused.isMissingKey() && refused.mayConcernTheKey() {
		if !b.canReadAnother(ctx) {
			return nil, 0, fmt.Errorf("%w, and %w; check the credentials, and grant s3:GetObject and s3:ListBucket", err, serving.ErrKeyDenied)
		}
		object, size, err = b.get(ctx, key) // The fault may have ended meanwhile.
		if again := refusalIn(err); again != nil && *again == *refused {
			return nil, 0, infer.ImageError{Err: err}
		}
	}
	if refusalIn(err).isMissingKey() {
		return nil, 0, infer.ImageError{Err: errors.New("there is no such object")}
	}
	return object, size, err
}

func (b *bucket) canReadAnother(ctx context.Context) bool {
	key := b.lastRead.Load()
	if key == nil {
		return false
	}
	object, _, err := b.get(ctx, *key)
	return err == nil && object.Close() == nil
}

func (b *bucket) get(ctx context.Context, key string) (io.ReadCloser, int64, error) {
	region := *b.region.Load()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, b.url(region, key), nil)
	if err != nil {
		return nil, 0, err
	}
	retrieving, cancel := context.WithTimeout(ctx, responseTimeout)
	defer cancel()
	credentials, err := b.credentials.Retrieve(retrieving)
	if err != nil {
		return nil, 0, fmt.Errorf("no AWS credentials were found in the environment, a profile or a role: %w", err)
	}
	request.Header.Set("X-Amz-Content-Sha256", emptySHA256)
	if err := b.signer.SignHTTP(ctx, credentials, request, emptySHA256, "s3", region, time.Now()); err != nil {
		return nil, 0, err
	}
	response, err := b.transport.RoundTrip(request)
	if err != nil {
		return nil, 0, err
	}
	if response.StatusCode == http.StatusOK && response.ContentLength >= 0 {
		b.lastRead.Store(&key)
		return response.Body, response.ContentLength, nil
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusOK {
		return nil, 0, errors.New("the store gives no Content-Length")
	}
	refused := &refusal{status: response.StatusCode}
	if actual := response.Header.Get("X-Amz-Bucket-Region"); actual != region {
		refused.region = actual
	}
	_ = xml.NewDecoder(io.LimitReader(response.Body, 64<<10)).Decode(refused) // A proxy's page has no code.
	return nil, 0, refused
}
