package pgwire

import (
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"fmt"

	"github.com/xdg-go/scram"
)

// TLS is a server's certificate.
type TLS struct {
	config  *tls.Config
	binding scram.ChannelBinding
}

// LoadTLS reads a certificate chain and its key from PEM files.
func LoadTLS(certFile, keyFile string) (*TLS, error) {
	certificate, err := tls.LoadX509KeyPair(certFile, keyFile)
	if err != nil {
		return nil, fmt.Errorf("cannot load the TLS certificate: %w", err)
	}
	// No binding is defined for a signature without a hash, such as Ed25519, and then none is offered.
	binding, _ := scram.NewTLSServerEndpointBinding(&tls.ConnectionState{PeerCertificates: []*x509.Certificate{withKnownHash(*certificate.Leaf)}})
	return &TLS{&tls.Config{Certificates: []tls.Certificate{certificate}, MinVersion: tls.VersionTLS12}, binding}, nil
}

// Config returns what another protocol needs to use the same certificate, or nil if there is none.
func (t *TLS) Config() *tls.Config {
	if t == nil {
		return nil
	}
	return t.config
}

// The identifiers of RSA-PSS and of its hashes, from RFC 4055. Without one, the hash is SHA-1.
const pssSignature = "1.2.840.113549.1.1.10"

var pssHashes = map[string]x509.SignatureAlgorithm{
	"": x509.SHA1WithRSA, "1.3.14.3.2.26": x509.SHA1WithRSA, "2.16.840.1.101.3.4.2.1": x509.SHA256WithRSAPSS,
	"2.16.840.1.101.3.4.2.2": x509.SHA384WithRSAPSS, "2.16.840.1.101.3.4.2.3": x509.SHA512WithRSAPSS,
}

// withKnownHash names an algorithm with the hash of a certificate's RSA-PSS signature, which is all that a binding needs.
// Package x509 knows such a signature only if its salt is as long as its hash, and OpenSSL's is longer.
func withKnownHash(certificate x509.Certificate) *x509.Certificate {
	var signed struct {
		Content   asn1.RawValue
		Signature pkix.AlgorithmIdentifier
	}
	var pss struct {
		Hash pkix.AlgorithmIdentifier `asn1:"optional,explicit,tag:0"`
	}
	if _, err := asn1.Unmarshal(certificate.Raw, &signed); err == nil && signed.Signature.Algorithm.String() == pssSignature {
		if _, err := asn1.Unmarshal(signed.Signature.Parameters.FullBytes, &pss); err == nil {
			certificate.SignatureAlgorithm = pssHashes[pss.Hash.Algorithm.String()]
		}
	}
	return &certificate
}

// answerEncryption answers a request for encryption, and starts TLS if that was asked for and the server has it.
func (c *conn) answerEncryption(code uint32) error {
	if code != sslRequestCode || c.server.TLS == nil {
		c.out.buffer = append(c.out.buffer, 'N')
		return c.out.flush()
	}
	// Whatever came in the clear could otherwise pass for encrypted.
	if c.in.from.Buffered() > 0 {
		return protocolViolation("received unencrypted data after SSL request")
	}
	c.out.buffer = append(c.out.buffer, 'S')
	if err := c.out.flush(); err != nil {
		return err
	}
	c.encrypted = tls.Server(c.socket, c.server.TLS.config)
	c.in.from.Reset(c.encrypted)
	c.out.to = c.encrypted
	if err := c.encrypted.Handshake(); err != nil {
		c.log.Info().Err(err).Msg("TLS handshake failed")
		return errClientGone
	}
	return nil
}
