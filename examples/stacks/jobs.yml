---
AWSTemplateFormatVersion: "2010-09-09"
Description: A queue of jobs, and one for those that keep failing.

Parameters:
  VisibilityTimeout:
    Type: Number
    Default: 30
    Description: Seconds that a worker has to finish a job.

Resources:
  Jobs:
    Type: AWS::SQS::Queue
    Properties:
      QueueName:
        Fn::Sub: ${AWS::StackName}-waiting
      VisibilityTimeout:
        Ref: VisibilityTimeout
  Failed:
    Type: AWS::SQS::Queue
    Properties:
      QueueName:
        Fn::Sub: ${AWS::StackName}-failed

Outputs:
  QueueArn:
    Value:
      Fn::GetAtt: [Jobs, Arn]
  QueueUrl:
    Value:
      Ref: Jobs
