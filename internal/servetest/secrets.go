package servetest

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// Mount fills dir as Kubernetes mounts a Secret: each file is a link through ..data, which a later call swaps.
func Mount(t testing.TB, dir string, files map[string]string) {
	t.Helper()
	version, err := os.MkdirTemp(dir, "..version")
	Check(t, err)
	for name, text := range files {
		Check(t, os.WriteFile(filepath.Join(version, name), []byte(text), 0o600))
		if err := os.Symlink(filepath.Join("..data", name), filepath.Join(dir, name)); err != nil && !os.IsExist(err) {
			t.Skipf("needs symbolic links: %v", err)
		}
	}
	Check(t, os.Symlink(filepath.Base(version), filepath.Join(dir, "..next")))
	Check(t, os.Rename(filepath.Join(dir, "..next"), filepath.Join(dir, "..data")))
}

// Certificate makes one for 127.0.0.1 that is its own authority, and gives it and its key in PEM.
func Certificate(t testing.TB, name string) (cert, key string) {
	t.Helper()
	public, private, err := ed25519.GenerateKey(rand.Reader)
	Check(t, err)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		NotAfter: time.Now().Add(time.Hour), IsCA: true, BasicConstraintsValid: true,
	}
	certBytes, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	Check(t, err)
	keyBytes, err := x509.MarshalPKCS8PrivateKey(private)
	Check(t, err)
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certBytes})),
		string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyBytes}))
}

// IsolateAWS leaves the AWS SDK no credentials but those that the test then sets, and no instance to ask for any.
func IsolateAWS(t testing.TB) {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "AWS_") {
			t.Setenv(name, "")
		}
	}
	missing := filepath.Join(t.TempDir(), "missing")
	t.Setenv("AWS_CONFIG_FILE", missing)
	t.Setenv("AWS_SHARED_CREDENTIALS_FILE", missing)
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
}
