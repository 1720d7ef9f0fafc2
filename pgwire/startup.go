package pgwire

import (
	"cmp"
	"encoding/binary"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/jackc/pgproto3/v2"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/server/backend"
)

// What a connection's first packets carry in place of a protocol version.
const (
	cancelRequestCode = 1234<<16 | 5678
	sslRequestCode    = 1234<<16 | 5679
	gssRequestCode    = 1234<<16 | 5680
)

const (
	protocolMajor = 3
	// extensionPrefix marks a startup parameter as a request for a protocol extension.
	extensionPrefix = "_pq_."
)

// startup reads packets until it knows who is connecting. It returns nil if no session is wanted.
func (c *conn) startup() (*backend.Login, error) {
	defer c.server.arrive(c)()
	timeout := time.AfterFunc(c.server.LoginTimeout, func() {
		c.end(pgerr.New(pgerr.QueryCanceled, "canceling authentication due to timeout").WithDetail("The limit is %s.", c.server.LoginTimeout))
	})
	defer timeout.Stop()

	var requested []uint32
	for {
		packet, err := c.in.packet(maxSmallMessage)
		if err != nil {
			return nil, err
		}
		if len(packet) < 4 {
			return nil, protocolViolation("invalid length of startup packet")
		}
		switch code := binary.BigEndian.Uint32(packet); {
		case code == cancelRequestCode:
			c.server.cancel(packet[4:])
			return nil, nil
		case (code == sslRequestCode || code == gssRequestCode) && !slices.Contains(requested, code) && c.encrypted == nil:
			requested = append(requested, code)
			if err := c.answerEncryption(code); err != nil {
				return nil, err
			}
		case code>>16 == protocolMajor:
			return c.login(packet)
		default:
			return nil, pgerr.New(pgerr.FeatureNotSupported,
				"unsupported frontend protocol %d.%d: server supports 3.0 to 3.0", code>>16, code&0xffff)
		}
	}
}

// login reads a startup packet of any version 3.x, and authenticates the client.
func (c *conn) login(packet []byte) (*backend.Login, error) {
	// Later minor versions lay the packet out as 3.0 does, which is the only one that the decoder takes.
	isNewer := binary.BigEndian.Uint32(packet) != pgproto3.ProtocolVersionNumber
	binary.BigEndian.PutUint32(packet, pgproto3.ProtocolVersionNumber)
	var message pgproto3.StartupMessage
	if decode(&message, packet) != nil || !utf8.Valid(packet[4:]) {
		return nil, protocolViolation("invalid startup packet layout")
	}

	login, extensions, err := readParameters(message.Parameters)
	if err != nil {
		return nil, err
	}
	if isNewer || len(extensions) > 0 {
		c.negotiate(extensions)
	}
	if err := c.authenticate(login); err != nil {
		return nil, err
	}
	return login, nil
}

func readParameters(parameters map[string]string) (login *backend.Login, extensions []string, err error) {
	login = &backend.Login{User: parameters["user"], Database: cmp.Or(parameters["database"], parameters["user"])}
	if login.User == "" {
		return nil, nil, pgerr.New(pgerr.InvalidAuthorizationSpecification, "no user name specified in startup packet")
	}
	if login.Settings, err = parseOptions(parameters["options"]); err != nil {
		return nil, nil, err
	}
	for name, value := range parameters {
		switch {
		case name == "user", name == "database", name == "options":
		case name == "replication":
			if !slices.Contains([]string{"false", "off", "no", "0"}, value) {
				return nil, nil, pgerr.Unsupported("replication")
			}
		case strings.HasPrefix(name, extensionPrefix):
			extensions = append(extensions, name)
		default:
			login.Settings[strings.ToLower(name)] = value
		}
	}
	slices.Sort(extensions)
	return login, extensions, nil
}

var (
	optionWord    = regexp.MustCompile(`(?s)(?:\\.|[^\s\\])+`)
	optionEscaped = regexp.MustCompile(`(?s)\\(.)`)
)

// parseOptions reads the "-c name=value" and "--name=value" switches of the options parameter.
// Spaces separate words, and a backslash protects the next character.
func parseOptions(options string) (map[string]string, error) {
	values := map[string]string{}
	for words := optionWord.FindAllString(options, -1); len(words) > 0; words = words[1:] {
		word := words[0]
		if word == "-c" && len(words) > 1 {
			words = words[1:]
			word += words[0]
		}
		name, value, ok := strings.Cut(optionEscaped.ReplaceAllString(word, "$1"), "=")
		if !ok || !strings.HasPrefix(name, "-c") && !strings.HasPrefix(name, "--") {
			return nil, pgerr.New(pgerr.SyntaxError, "invalid command-line argument for server process: %s", word)
		}
		values[strings.ToLower(strings.ReplaceAll(name[2:], "-", "_"))] = value
	}
	return values, nil
}

// negotiate sends NegotiateProtocolVersion, which offers 3.0 and lists the extensions that we lack.
func (c *conn) negotiate(extensions []string) {
	start := len(c.out.buffer)
	buffer := beginMessage(c.out.buffer, 'v')
	buffer = binary.BigEndian.AppendUint32(buffer, pgproto3.ProtocolVersionNumber)
	buffer = binary.BigEndian.AppendUint32(buffer, uint32(len(extensions)))
	for _, name := range extensions {
		buffer = append(append(buffer, name...), 0)
	}
	endMessage(buffer, start)
	c.out.buffer = buffer
}

// greet ends the startup of a session that has opened.
func (c *conn) greet() error {
	c.announceSettings()
	c.out.send(&pgproto3.BackendKeyData{ProcessID: uint32(c.id), SecretKey: binary.BigEndian.Uint32(c.secret[:])})
	return c.ready()
}
