package aws

import (
	"time"

	"gantry.deploy/moduleutil"
)

// Options are the connection options that all AWS modules share.
type Options struct {
	// The access key ID. Without it, the SDK's usual chain finds credentials: the environment, the
	// shared files, SSO, web identity, then the container's or instance's role.
	AccessKey string `aliases:"aws_access_key_id,aws_access_key" env:"AWS_ACCESS_KEY_ID,AWS_ACCESS_KEY" option:"secret,local"`
	// The secret access key.
	SecretKey string `aliases:"aws_secret_access_key,aws_secret_key" env:"AWS_SECRET_ACCESS_KEY,AWS_SECRET_KEY" option:"secret,local"`
	// The session token of temporary credentials.
	SessionToken string `aliases:"aws_session_token" env:"AWS_SESSION_TOKEN" option:"secret,local"`
	// A profile in the shared AWS files. It cannot be combined with keys, also not with keys from
	// the environment, since the two may be of different accounts.
	Profile string `aliases:"aws_profile" env:"AWS_PROFILE,AWS_DEFAULT_PROFILE" option:"local"`
	// A role to assume with those credentials: its ARN, or a mapping. The session is renewed when it
	// expires, however long the task waits.
	AssumeRole *moduleutil.TextOr[Role] `option:"local"`
	// The region. The profile's is used if there is no other.
	Region string `aliases:"aws_region" env:"AWS_REGION,AWS_DEFAULT_REGION" option:"local"`
	// A URL to call in place of AWS's endpoints, also for the credentials of role and SSO profiles.
	EndpointURL string `aliases:"aws_endpoint_url" env:"AWS_URL" option:"local"`
	// Whether to verify TLS certificates.
	ValidateCerts bool `default:"true" option:"local"`
	// A PEM file of the certificate authorities to trust.
	AWSCABundle string `name:"aws_ca_bundle" env:"AWS_CA_BUNDLE" option:"path"`
	// Client settings, under botocore's names.
	AWSConfig ClientConfig `option:"local"`
	// Whether to return the API calls that the task made, as `resource_actions`.
	DebugBotocoreEndpointLogs bool `env:"ANSIBLE_DEBUG_BOTOCORE_LOGS" default:"false" option:"local"`
}

// A Role is an IAM role to assume.
type Role struct {
	// The role's ARN.
	ARN string `aliases:"role_arn" option:"required"`
	// The session's name, which CloudTrail shows; `gantry.deploy` if omitted.
	SessionName string `aliases:"role_session_name"`
	// The external ID that the role's trust policy asks for.
	ExternalID string `option:"secret"`
	// How long each session lasts, in seconds or as in `1h`, from 15 minutes to 12 hours; 15 minutes if omitted.
	Duration time.Duration `aliases:"duration_seconds"`
}

// ClientConfig holds botocore's Config arguments.
type ClientConfig struct {
	// Seconds to wait for a connection; 10 if omitted.
	ConnectTimeout *float64 `validate:"omitnil,gt=0"`
	// Seconds to wait for the answer to one attempt to begin, and again for it to end; 60 if omitted.
	ReadTimeout *float64 `validate:"omitnil,gt=0"`
	// How often to try a call that is throttled or meets a server error; ten times if omitted.
	Retries Retries
	// Proxy URLs by scheme, `http` or `https`.
	Proxies map[string]string
	// The region, where `region` gives none.
	RegionName string
	// Text to add to the User-Agent header.
	UserAgentExtra string
	// Whether to call FIPS endpoints.
	UseFIPSEndpoint bool
	// Whether to call endpoints that also have IPv6 addresses.
	UseDualstackEndpoint bool
	// Whether to ignore endpoint URLs in the environment and the shared files.
	IgnoreConfiguredEndpointURLs bool

	// Has no effect.
	MaxPoolConnections any
	// Has no effect.
	ParameterValidation any
	// Has no effect.
	SignatureVersion any
	// Has no effect.
	TCPKeepalive any
	// Has no effect.
	S3 any
}

// Retries holds botocore's retry settings.
type Retries struct {
	// The number of attempts after the first.
	MaxAttempts *int `validate:"omitnil,min=0"`
	// The number of attempts in all. It wins over `max_attempts`.
	TotalMaxAttempts *int `validate:"omitnil,min=1"`
	// Has no effect.
	Mode string `choices:"legacy,standard,adaptive"`
}
