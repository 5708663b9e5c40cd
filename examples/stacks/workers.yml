---
AWSTemplateFormatVersion: "2010-09-09"
Description: Tells the workers where their queue is.

Parameters:
  QueueUrl:
    Type: String

Resources:
  QueueSetting:
    Type: AWS::SSM::Parameter
    Properties:
      Name: /workers/queue-url
      Type: String
      Value:
        Ref: QueueUrl

Outputs:
  QueueSetting:
    Value:
      Ref: QueueSetting
