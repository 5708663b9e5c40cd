package aws

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws/retry"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/middleware"
	smithyhttp "github.com/aws/smithy-go/transport/http"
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

// A callError is an SDK error with a message for people: the cause first, then what to do about it.
type callError struct {
	cause  error
	action string
	source source
}

func (e callError) Unwrap() error { return e.cause }

func (e callError) Error() string {
	if missing, ok := errors.AsType[credentialsError](e.cause); ok {
		return missing.Error()
	}
	text := rootCause(e.cause)
	if advice := e.advice(); advice != "" {
		return strings.TrimSuffix(text, ".") + ". " + advice
	}
	return text
}

// rootCause returns what the server or the network said, without the layers that the SDK wraps around it.
func rootCause(err error) string {
	if code := Code(err); code != "" {
		return code + ": " + Message(err)
	}
	if response, ok := errors.AsType[*awshttp.ResponseError](err); ok {
		return response.Err.Error()
	}
	return err.Error()
}

func hasExpired(err error) bool {
	return slices.Contains([]string{"ExpiredToken", "ExpiredTokenException", "RequestExpired", "TokenRefreshRequired"}, Code(err))
}

func isBadKey(err error) bool {
	return slices.Contains([]string{
		"InvalidClientTokenId", "UnrecognizedClientException", "InvalidSignatureException", "SignatureDoesNotMatch",
		"InvalidAccessKeyId", "AuthFailure",
	}, Code(err))
}

// networkAdvice returns advice for a call that failed on its way to the server, and "" for any other.
func networkAdvice(err error) string {
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return "Name the endpoint's certificate authority in aws_ca_bundle"
	}
	if _, ok := errors.AsType[*smithyhttp.RequestSendError](err); ok {
		return "Check the network, the region and endpoint_url"
	}
	return ""
}

func (e callError) advice() string {
	exhausted, wasRetried := errors.AsType[*retry.MaxAttemptsError](e.cause)
	switch {
	case errors.Is(e.cause, context.Canceled):
		return ""
	case IsDenied(e.cause):
		return "Check that IAM allows " + e.action
	case hasExpired(e.cause):
		return fmt.Sprintf("The credentials from %s have expired. %s", e.source.name, e.source.remedy)
	case isBadKey(e.cause):
		return fmt.Sprintf("AWS refused the credentials from %s. %s", e.source.name, e.source.remedy)
	case networkAdvice(e.cause) != "":
		return networkAdvice(e.cause)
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

func explainErrors(from source) func(*middleware.Stack) error {
	return func(stack *middleware.Stack) error {
		return aroundCall(stack, "ExplainErrors", func(action string, err error) error {
			if err != nil {
				return callError{cause: err, action: action, source: from}
			}
			return nil
		})
	}
}
