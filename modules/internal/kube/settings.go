package kube

// Settings tells how a connection reaches its cluster. A key is null where it is not in use.
type Settings struct {
	// The API server's URL.
	Host string `json:"host"`
	// The file of the client's certificate. One that stands in the kubeconfig has none.
	CertFile *string `json:"cert_file"`
	// Likewise, the file of the certificate authorities.
	SSLCACert *string `json:"ssl_ca_cert"`
	// Whether the server's certificate is verified.
	VerifySSL bool `json:"verify_ssl"`
	// The proxy's URL, without its password.
	Proxy *string `json:"proxy"`
	// The user name for HTTP basic authentication.
	Username *string `json:"username"`
	// Always null, so that no log holds the password.
	Password *string `json:"password"`
}

// Settings returns those of c.
func (c *Connection) Settings() (Settings, error) {
	config, _, err := c.options.restConfig(c.task)
	if err != nil {
		return Settings{}, err
	}
	settings := Settings{
		Host: c.address, CertFile: orNull(config.CertFile), SSLCACert: orNull(config.CAFile), VerifySSL: !config.Insecure, Username: orNull(config.Username),
	}
	if config.Proxy != nil {
		proxy, _ := config.Proxy(nil) // That of a kubeconfig is one URL for all requests.
		settings.Proxy = orNull(proxy.Redacted())
	}
	return settings, nil
}

func orNull(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}
