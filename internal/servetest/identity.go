package servetest

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"net/url"
	"sync"
	"testing"
	"time"
)

// IdentityProvider grants the client "cnn" signed tokens at /token (RFC 6749, 4.4), and lists its key at /keys.
type IdentityProvider struct {
	*httptest.Server
	key  *ecdsa.PrivateKey
	life time.Duration

	mutex    sync.Mutex
	secret   string
	expiries []time.Time
}

// NewIdentityProvider makes one whose tokens last for life. Call Start or StartTLS.
func NewIdentityProvider(t testing.TB, secret string, life time.Duration) *IdentityProvider {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	Check(t, err)
	point, err := key.PublicKey.Bytes() // 4, X, Y
	Check(t, err)
	p, mux := &IdentityProvider{key: key, life: life, secret: secret}, http.NewServeMux()
	mux.HandleFunc("POST /token", p.grant)
	mux.HandleFunc("GET /keys", func(w http.ResponseWriter, _ *http.Request) {
		_ = json.NewEncoder(w).Encode(object{"keys": []object{{
			"kty": "EC", "crv": "P-256", "kid": "one", "use": "sig", "alg": "ES256", "x": base64URL(point[1:33]), "y": base64URL(point[33:]),
		}}})
	})
	p.Server = httptest.NewUnstartedServer(mux)
	t.Cleanup(p.Close)
	return p
}

// SetSecret changes the client's secret.
func (p *IdentityProvider) SetSecret(secret string) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.secret = secret
}

// Expiries has the end of each token granted so far.
func (p *IdentityProvider) Expiries() []time.Time {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	return p.expiries
}

type object = map[string]any

var base64URL = base64.RawURLEncoding.EncodeToString

func (p *IdentityProvider) grant(w http.ResponseWriter, r *http.Request) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	w.Header().Set("Content-Type", "application/json")
	if id, secret, _ := r.BasicAuth(); id != "cnn" || secret != url.QueryEscape(p.secret) || r.PostFormValue("grant_type") != "client_credentials" {
		w.WriteHeader(http.StatusUnauthorized)
		_ = json.NewEncoder(w).Encode(object{"error": "invalid_client"})
		return
	}
	expiry := time.Now().Add(p.life + time.Second).Truncate(time.Second) // A token's times are whole seconds.
	p.expiries = append(p.expiries, expiry)
	header, _ := json.Marshal(object{"alg": "ES256", "kid": "one"})
	claims, _ := json.Marshal(object{
		"iss": p.URL, "sub": "cnn", "aud": r.PostFormValue("audience"), "scope": r.PostFormValue("scope"), "iat": time.Now().Unix(), "exp": expiry.Unix(),
	})
	signed := base64URL(header) + "." + base64URL(claims)
	hash := sha256.Sum256([]byte(signed))
	first, second, _ := ecdsa.Sign(rand.Reader, p.key, hash[:])
	signature := append(first.FillBytes(make([]byte, 32)), second.FillBytes(make([]byte, 32))...)
	_ = json.NewEncoder(w).Encode(object{"access_token": signed + "." + base64URL(signature), "token_type": "Bearer", "expires_in": p.life.Seconds()})
}
