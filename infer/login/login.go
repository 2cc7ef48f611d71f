// Package login has the SASL mechanisms of managed Kafka, whose credentials expire: OAUTHBEARER, and Amazon
// MSK's IAM. Each goes in the SASL field of a stream.Cluster. It gets its first credentials when it is made, so
// that a wrong setting fails at once, and renews them when a connection logs in.
package login

import "time"

// providerTimeout bounds one attempt to get credentials.
const providerTimeout = 10 * time.Second

// providerError is a failure to get credentials, which the Kafka client retries. It wraps no cause, since the
// client would take a time-out or a hang-up there for its own.
type providerError string

func (e providerError) Error() string { return string(e) }

func (providerError) Temporary() bool { return true }
