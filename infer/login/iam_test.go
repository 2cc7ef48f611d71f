package login

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"

	"github.com/cnn/cnn/internal/servetest"
)

const mskHost = "b-1.demo.abc123.c2.kafka.eu-west-1.amazonaws.com"

// expectSigned compares a login with what AWS's own signer makes of the request in github.com/aws/aws-msk-iam-auth.
func expectSigned(t *testing.T, message, host, region string, keys aws.Credentials) {
	t.Helper()
	var got map[string]string
	check(t, json.Unmarshal([]byte(message), &got))
	at, err := time.Parse("20060102T150405Z", got["x-amz-date"])
	check(t, err)
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, "https://"+host+"/?Action=kafka-cluster%3AConnect&X-Amz-Expires=900", nil)
	check(t, err)
	const emptyBodyHash = "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"
	signed, _, err := v4.NewSigner().PresignHTTP(t.Context(), keys, request, emptyBodyHash, "kafka-cluster", region, at)
	check(t, err)
	address, err := url.Parse(signed)
	check(t, err)
	want := map[string]string{"version": "2020_10_22", "host": host, "user-agent": "cnn"}
	for key, values := range address.Query() {
		want[strings.ToLower(key)] = values[0]
	}
	if fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("got  %v\nwant %v", got, want)
	}
}

func TestIAMSignsAsTheAWSSDKDoes(t *testing.T) {
	servetest.IsolateAWS(t)
	keys := aws.Credentials{AccessKeyID: "AKIDEXAMPLE", SecretAccessKey: "wJalrXUtnFEMI/K7MDENG+bPxRfiCYEXAMPLEKEY"}
	t.Setenv("AWS_ACCESS_KEY_ID", keys.AccessKeyID)
	t.Setenv("AWS_SECRET_ACCESS_KEY", keys.SecretAccessKey)
	for _, keys.SessionToken = range []string{"", "a/b+c d==~"} {
		t.Setenv("AWS_SESSION_TOKEN", keys.SessionToken)
		t.Setenv("AWS_REGION", "")
		mechanism, err := IAM(t.Context())
		check(t, err)
		if _, _, err := mechanism.Authenticate(t.Context(), "kafka.example:9098"); err == nil || !strings.Contains(err.Error(), "$AWS_REGION") {
			t.Errorf("with no region: %v", err)
		}
		t.Setenv("AWS_REGION", "ap-south-1")
		for host, region := range map[string]string{
			mskHost: "eu-west-1", "boot-abc.c1.kafka-serverless.us-east-2.amazonaws.com": "us-east-2", "kafka.example": "ap-south-1",
		} {
			expectSigned(t, firstMessage(t, mechanism, host+":9098"), host, region, keys)
		}
	}
}

func TestIAMTakesAProfile(t *testing.T) {
	servetest.IsolateAWS(t)
	if _, err := IAM(t.Context()); err == nil || !strings.Contains(err.Error(), "$AWS_PROFILE") {
		t.Errorf("with no credentials: %v", err)
	}
	file := filepath.Join(t.TempDir(), "credentials")
	check(t, os.WriteFile(file, []byte("[team]\naws_access_key_id = id\naws_secret_access_key = key\n"), 0o600))
	t.Setenv("AWS_SHARED_CREDENTIALS_FILE", file)
	t.Setenv("AWS_PROFILE", "team")
	mechanism, err := IAM(t.Context())
	check(t, err)
	expectSigned(t, firstMessage(t, mechanism, mskHost+":9098"), mskHost, "eu-west-1", aws.Credentials{AccessKeyID: "id", SecretAccessKey: "key"})
}

func TestIAMRenewsARolesCredentialsBeforeTheyExpire(t *testing.T) {
	servetest.IsolateAWS(t)
	var grants atomic.Int32
	container := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		life := time.Hour
		if grants.Add(1) == 1 {
			life = 3 * time.Minute
		}
		_ = json.NewEncoder(w).Encode(map[string]any{
			"AccessKeyId": fmt.Sprint("id", grants.Load()), "SecretAccessKey": "key", "Token": "session", "Expiration": time.Now().Add(life),
		})
	}))
	defer container.Close()
	t.Setenv("AWS_CONTAINER_CREDENTIALS_FULL_URI", container.URL)
	mechanism, err := IAM(t.Context())
	check(t, err)
	for range 2 {
		expectSigned(t, firstMessage(t, mechanism, mskHost+":9098"), mskHost, "eu-west-1",
			aws.Credentials{AccessKeyID: "id2", SecretAccessKey: "key", SessionToken: "session"})
	}
}
