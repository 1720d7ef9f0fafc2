package pgwire

import (
	"crypto/tls"
	"crypto/x509"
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
	binding, _ := scram.NewTLSServerEndpointBinding(&tls.ConnectionState{PeerCertificates: []*x509.Certificate{certificate.Leaf}})
	return &TLS{&tls.Config{Certificates: []tls.Certificate{certificate}, MinVersion: tls.VersionTLS12}, binding}, nil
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
