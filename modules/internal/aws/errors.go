package aws

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws/retry"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/middleware"
)

// Code returns the code of the API error in err, or "" if there is none.
func Code(err error) string {
	if failure, ok := errors.AsType[smithy.APIError](err); ok {
		return failure.ErrorCode()
	}
	return ""
}

// Message returns the message of the API error in err, or "" if there is none.
func Message(err error) string {
	if failure, ok := errors.AsType[smithy.APIError](err); ok {
		return failure.ErrorMessage()
	}
	return ""
}

// IsDenied reports whether IAM refused the call.
func IsDenied(err error) bool {
	return slices.Contains([]string{"AccessDenied", "AccessDeniedException", "UnauthorizedOperation"}, Code(err))
}

func httpStatus(err error) int {
	if response, ok := errors.AsType[interface {
		error
		HTTPStatusCode() int
	}](err); ok {
		return response.HTTPStatusCode()
	}
	return 0
}

// A callError words an SDK error for a person: the cause first, then what to do about it.
type callError struct {
	cause  error
	action string
}

func (e callError) Unwrap() error { return e.cause }

func (e callError) Error() string {
	text := e.cause.Error()
	if code := Code(e.cause); code != "" {
		text = code + ": " + Message(e.cause)
	} else if response, ok := errors.AsType[*awshttp.ResponseError](e.cause); ok {
		text = response.Err.Error()
	}
	if advice := e.advice(); advice != "" {
		return strings.TrimSuffix(text, ".") + ". " + advice
	}
	return text
}

var badCredentialCodes = []string{
	"ExpiredToken", "ExpiredTokenException", "InvalidClientTokenId", "UnrecognizedClientException",
	"InvalidSignatureException", "SignatureDoesNotMatch", "InvalidAccessKeyId", "AuthFailure",
}

func (e callError) advice() string {
	_, noCredentials := errors.AsType[credentialsError](e.cause)
	_, badCertificate := errors.AsType[*tls.CertificateVerificationError](e.cause)
	_, noAnswer := errors.AsType[net.Error](e.cause)
	exhausted, wasRetried := errors.AsType[*retry.MaxAttemptsError](e.cause)
	switch {
	case errors.Is(e.cause, context.Canceled):
		return ""
	case noCredentials:
		return "Give access_key and secret_key, a profile, or a role for the machine"
	case IsDenied(e.cause):
		return "Check that IAM allows " + e.action
	case slices.Contains(badCredentialCodes, Code(e.cause)):
		return "Renew or correct the AWS credentials"
	case badCertificate:
		return "Name the endpoint's certificate authority in aws_ca_bundle"
	case noAnswer:
		return "Check the network, the region and endpoint_url"
	case wasRetried:
		return fmt.Sprintf("That was attempt %d; try again later", exhausted.Attempt)
	}
	return ""
}

// ResultKeys returns the API's error in the shape that amazon.aws gives it.
func (e callError) ResultKeys() map[string]any {
	response, ok := errors.AsType[*awshttp.ResponseError](e.cause)
	if !ok || Code(e.cause) == "" {
		return nil
	}
	blame := "Sender"
	if response.HTTPStatusCode() >= http.StatusInternalServerError {
		blame = "Receiver"
	}
	return map[string]any{
		"error":             map[string]any{"code": Code(e.cause), "message": Message(e.cause), "type": blame},
		"response_metadata": map[string]any{"request_id": response.RequestID, "http_status_code": response.HTTPStatusCode()},
	}
}

func explainErrors(stack *middleware.Stack) error {
	return aroundCall(stack, "ExplainErrors", func(action string, err error) error {
		if err != nil {
			return callError{cause: err, action: action}
		}
		return nil
	})
}
