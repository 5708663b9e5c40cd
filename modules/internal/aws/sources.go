package aws

import (
	"cmp"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
)

// A source describes, for error messages, where credentials come from.
type source struct {
	name string
	// remedy is what to do if they are missing, expired or refused.
	remedy string
	// callsAWS is true if the credentials come from STS or SSO.
	callsAWS bool
}

// sourceOf returns the source of the provider that the SDK has chosen.
func sourceOf(provider aws.CredentialsProvider, options Options) source {
	if options.hasKeys() {
		return source{
			name:   "access_key and secret_key, or their environment variables",
			remedy: "Give valid keys, with their session_token if they are temporary",
		}
	}
	uses := func(wanted ...aws.CredentialSource) bool { return hasStep(provider, wanted...) }
	profile := cmp.Or(options.Profile, "default")
	switch {
	case uses(aws.CredentialSourceSSO, aws.CredentialSourceSSOLegacy):
		return source{"the SSO session of profile " + profile, "Run: aws sso login --profile " + profile, true}
	case uses(aws.CredentialSourceLogin):
		return source{"the console session of profile " + profile, "Run: aws login --profile " + profile, true}
	case uses(aws.CredentialSourceEnvVarsSTSWebIDToken, aws.CredentialSourceProfileSTSWebIDToken):
		return source{"the web identity token", "Check that the token file is current, and that the role trusts its issuer", true}
	case uses(aws.CredentialSourceProfileSourceProfile, aws.CredentialSourceProfileNamedProvider):
		return source{"the role of profile " + profile, "Check the profile's source credentials, and that the role trusts them", true}
	case uses(aws.CredentialSourceProcess):
		return source{"the credential_process of profile " + profile, "Run that command to see what it needs", false}
	case uses(aws.CredentialSourceProfile):
		return source{"the keys of profile " + profile, "Put valid keys in the shared credentials file", false}
	case uses(aws.CredentialSourceHTTP):
		return source{"the container's role", "Check the role of the ECS task or the pod", false}
	}
	return source{
		name:   "the instance's role, after none were found in the options, the environment or profile " + profile,
		remedy: "Give access_key and secret_key, a profile, or a role for the machine",
	}
}

// isShareable reports whether the provider's credentials take a call, and depend on nothing but what [loginKey] covers. A
// credential_process may answer for another account after any task, by files that only it knows.
func isShareable(provider aws.CredentialsProvider) bool {
	return !hasStep(provider, aws.CredentialSourceProcess, aws.CredentialSourceLogin) && hasStep(provider,
		aws.CredentialSourceSSO, aws.CredentialSourceSSOLegacy, aws.CredentialSourceEnvVarsSTSWebIDToken,
		aws.CredentialSourceProfileSTSWebIDToken, aws.CredentialSourceProfileSourceProfile, aws.CredentialSourceProfileNamedProvider)
}

// hasStep reports whether the provider gets its credentials by way of any of the sources.
func hasStep(provider aws.CredentialsProvider, wanted ...aws.CredentialSource) bool {
	described, isDescribed := provider.(aws.CredentialProviderSource)
	return isDescribed && slices.ContainsFunc(described.ProviderSources(), func(step aws.CredentialSource) bool {
		return slices.Contains(wanted, step)
	})
}
