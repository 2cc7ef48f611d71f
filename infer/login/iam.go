package login

import (
	"context"
	"fmt"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/twmb/franz-go/pkg/sasl"
	msk "github.com/twmb/franz-go/pkg/sasl/aws"
)

// iamRenewal is how long before their expiry credentials are renewed. A session lasts no longer than its
// credentials, so a connection that logs in again shortly before its end needs new ones.
const iamRenewal = 5 * time.Minute

// IAM logs in to Amazon MSK, which also needs TLS. The credentials come from the AWS SDK's default chain, which
// options may change. The region is that in a broker's host name, or else $AWS_REGION.
func IAM(ctx context.Context, options ...func(*config.LoadOptions) error) (sasl.Mechanism, error) {
	early := config.WithCredentialsCacheOptions(func(cache *aws.CredentialsCacheOptions) { cache.ExpiryWindow = iamRenewal })
	settings, err := config.LoadDefaultConfig(ctx, append([]func(*config.LoadOptions) error{early}, options...)...)
	if err != nil {
		return nil, fmt.Errorf("reading the AWS settings: %w", err)
	}
	mechanism := iam{settings.Credentials}
	if _, err := mechanism.retrieve(ctx); err != nil {
		return nil, fmt.Errorf("%w; set $AWS_PROFILE or $AWS_ACCESS_KEY_ID and $AWS_SECRET_ACCESS_KEY, or run with an IAM role", err)
	}
	return mechanism, nil
}

type iam struct{ credentials aws.CredentialsProvider }

func (iam) Name() string { return "AWS_MSK_IAM" }

func (m iam) Authenticate(ctx context.Context, host string) (sasl.Session, []byte, error) {
	auth, err := m.retrieve(ctx)
	if err != nil {
		return nil, nil, err
	}
	session, signed, err := auth.AsManagedStreamingIAMMechanism().Authenticate(ctx, host)
	if err != nil {
		return nil, nil, fmt.Errorf("signing the IAM login: %w; set $AWS_REGION", err)
	}
	return session, signed, nil
}

func (m iam) retrieve(ctx context.Context) (msk.Auth, error) {
	ctx, cancel := context.WithTimeout(ctx, providerTimeout)
	defer cancel()
	keys, err := m.credentials.Retrieve(ctx)
	if err != nil {
		return msk.Auth{}, providerError("getting AWS credentials: " + err.Error())
	}
	return msk.Auth{AccessKey: keys.AccessKeyID, SecretKey: keys.SecretAccessKey, SessionToken: keys.SessionToken, UserAgent: "cnn"}, nil
}
