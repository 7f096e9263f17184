AWSTemplateFormatVersion: "2010-09-09"
Transform: AWS::Serverless-2016-10-31
Description: Hark, execution memory for AI agents. SETUP.md is its manual.

Parameters:
  Providers:
    Description: Whose models reason and embed. With both, Bedrock falls back to Gemini, and Gemini embeds.
    Type: String
    AllowedValues: [bedrock, gemini, both]
    Default: bedrock
  BedrockProfile:
    Description: The inference profile that reasons.
    Type: String
    AllowedPattern: '[a-z-]+\.[a-z0-9-]+\.[\w.:-]+'
    Default: us.amazon.nova-micro-v1:0
  BedrockModelArns:
    Description: The models that the profile routes to, as `aws bedrock get-inference-profile` lists them.
    Type: CommaDelimitedList
    AllowedPattern: 'arn:[a-z-]+:bedrock:[a-z0-9-]*::foundation-model/[\w.:-]+'
    Default: "arn:aws:bedrock:us-east-1::foundation-model/amazon.nova-micro-v1:0,\
      arn:aws:bedrock:us-east-2::foundation-model/amazon.nova-micro-v1:0,\
      arn:aws:bedrock:us-west-2::foundation-model/amazon.nova-micro-v1:0"
  GeminiModels:
    Description: Gemini's part of the route, in order.
    Type: String
    AllowedPattern: 'gemini:[\w.-]+(,gemini:[\w.-]+)*'
    Default: gemini:gemini-3.5-flash-lite,gemini:gemini-3.1-flash-lite
  Demos:
    Description: Whether anyone may make a demo. It needs the secret HARK_DEMO_TARGET_URL.
    Type: String
    AllowedValues: ["on", "off"]
    Default: "on"
  Settings:
    Description: More of Hark's settings, as a query string such as HARK_DEMO_DAYS=7&HARK_RUN_DOLLARS=1. No secrets.
    Type: String
    MaxLength: 2000
    Default: ""
  SecretArns:
    Description: More SecureStrings for workflows to read, each at /hark/STACK/NAME.
    Type: CommaDelimitedList
    AllowedPattern: '(arn:[a-z-]+:ssm:[a-z0-9-]+:\d{12}:parameter/hark/[A-Za-z0-9-]+/\w+)?'
    Default: ""
  OwnWorkflows:
    Description: The names of your packaged workflows, so that `make deploy` never drops one unasked.
    Type: String
    Default: ""
  Architecture:
    Description: It must be the HARK_ARCHITECTURE of the build.
    Type: String
    AllowedValues: [x86_64, arm64]
    Default: x86_64
  TimeoutSeconds:
    Description: Of one invocation. A run is handed to the next one at half this time.
    Type: Number
    MinValue: 30
    MaxValue: 900
    Default: 300
  UpkeepSchedule:
    Type: String
    AllowedValues: [rate(1 minute), rate(5 minutes), rate(15 minutes)]
    Default: rate(1 minute)
  LogRetentionDays:
    Type: Number
    AllowedValues: [1, 3, 7, 14, 30, 90, 180, 365]
    Default: 30
  AlarmEmail:
    Description: Subscribed to the alarms' topic.
    Type: String
    Default: ""
  DailyDollarsAlarm:
    Type: Number
    Default: 5
  SubnetIds:
    Description: Private subnets for both functions. Empty keeps them out of any VPC.
    Type: CommaDelimitedList
    AllowedPattern: '(subnet-[0-9a-f]+)?'
    ConstraintDescription: ids such as subnet-0a1b2c3d, with commas between them
    Default: ""
  SecurityGroupIds:
    Type: CommaDelimitedList
    AllowedPattern: '(sg-[0-9a-f]+)?'
    ConstraintDescription: ids such as sg-0a1b2c3d, with commas between them
    Default: ""
  RuntimeIamArn:
    Description: The runtime role's database user, if it signs in with IAM. `make deploy` takes it from the URL.
    Type: String
    AllowedPattern: '(arn:[a-z-]+:rds-db:[a-z0-9-]+:\d{12}:dbuser:[\w-]+/[\w.@+=-]+)?'
    Default: ""
  OwnerIamArn:
    Description: The same for the owner.
    Type: String
    AllowedPattern: '(arn:[a-z-]+:rds-db:[a-z0-9-]+:\d{12}:dbuser:[\w-]+/[\w.@+=-]+)?'
    Default: ""
  ReservedConcurrency:
    Description: The most copies of the function that run at once. 0 reserves none and sets no limit.
    Type: Number
    MinValue: 0
    Default: 0
  KmsKeyArn:
    Description: Your key for the secrets, the log and the functions' settings. Empty uses AWS's own.
    Type: String
    AllowedPattern: '(arn:[a-z-]+:kms:[a-z0-9-]+:\d{12}:key/[\w-]+)?'
    ConstraintDescription: the ARN of a KMS key, and not of an alias
    Default: ""
  DomainName:
    Description: A name at which CloudFront serves Hark too.
    Type: String
    AllowedPattern: '(([a-z0-9-]+\.)+[a-z0-9-]+)?'
    ConstraintDescription: a name such as hark.example.com
    Default: ""
  CertificateArn:
    Type: String
    AllowedPattern: '(arn:aws:acm:us-east-1:\d{12}:certificate/[\w-]+)?'
    ConstraintDescription: the ARN of an ACM certificate in us-east-1, where CloudFront looks for it
    Default: ""
  HostedZoneId:
    Description: The Route 53 zone that gets the domain's records. Empty leaves them to you.
    Type: String
    AllowedPattern: '(Z[A-Z0-9]+)?'
    Default: ""

Mappings:
  Embedders:
    bedrock: {Name: "bedrock:amazon.titan-embed-text-v2:0"}
    gemini: {Name: "gemini:gemini-embedding-2"}
    both: {Name: "gemini:gemini-embedding-2"}

Conditions:
  OnlyBedrock: !Equals [!Ref Providers, bedrock]
  OnlyGemini: !Equals [!Ref Providers, gemini]
  HasDemos: !Equals [!Ref Demos, "on"]
  NoMoreSecrets: !Equals [!Join ["", !Ref SecretArns], ""]
  HasEmail: !Not [!Equals [!Ref AlarmEmail, ""]]
  InVpc: !Not [!Equals [!Join ["", !Ref SubnetIds], ""]]
  RuntimeUsesIam: !Not [!Equals [!Ref RuntimeIamArn, ""]]
  OwnerUsesIam: !Not [!Equals [!Ref OwnerIamArn, ""]]
  Reserves: !Not [!Equals [!Ref ReservedConcurrency, "0"]]
  HasKey: !Not [!Equals [!Ref KmsKeyArn, ""]]
  HasDomain: !And [!Not [!Equals [!Ref DomainName, ""]], !Not [!Equals [!Ref CertificateArn, ""]]]
  HasZone: !And [!Condition HasDomain, !Not [!Equals [!Ref HostedZoneId, ""]]]

Globals:
  Function:
    CodeUri: .
    Handler: handler.main.handle
    Runtime: python3.13
    Architectures: [!Ref Architecture]
    VpcConfig: !If
      - InVpc
      - {SubnetIds: !Ref SubnetIds, SecurityGroupIds: !Ref SecurityGroupIds}
      - !Ref AWS::NoValue
    KmsKeyArn: !If [HasKey, !Ref KmsKeyArn, !Ref AWS::NoValue]
    LoggingConfig:
      LogGroup: !Ref LogGroup
    # The schedule resumes whatever is lost, so Lambda need not try again or keep old events.
    EventInvokeConfig:
      MaximumRetryAttempts: 0
      MaximumEventAgeInSeconds: 120
    Environment:
      Variables:
        HARK_STACK: !Ref AWS::StackName
        HARK_SETTINGS: !Ref Settings
        HARK_EMBEDDER: !FindInMap [Embedders, !Ref Providers, Name]

Resources:
  # Serves the URL and works on hosted runs, as the runtime database role.
  Function:
    Type: AWS::Serverless::Function
    Metadata:
      BuildMethod: makefile
      WorkingDirectory: ..
    Properties:
      Role: !GetAtt FunctionRole.Arn
      MemorySize: 1024
      Timeout: !Ref TimeoutSeconds
      ReservedConcurrentExecutions: !If [Reserves, !Ref ReservedConcurrency, !Ref AWS::NoValue]
      Environment:
        Variables:
          HARK_DOMAIN: !Ref DomainName
          HARK_DOMAIN_TOKEN: !If [HasDomain, !Select [2, !Split [/, !Ref AWS::StackId]], ""]
          HARK_DEMOS: !Ref Demos
          HARK_MODELS: !If
            - OnlyGemini
            - !Ref GeminiModels
            - !If [OnlyBedrock, !Sub "bedrock:${BedrockProfile}", !Sub "bedrock:${BedrockProfile},${GeminiModels}"]
          # Names, never values.
          HARK_SECRETS: !Join
            - ","
            - - HARK_DATABASE_URL
              - !If [OnlyBedrock, "", GEMINI_API_KEY]
              - !If [HasDemos, HARK_DEMO_TARGET_URL, ""]
              - !Join [",", !Ref SecretArns]
      Events:
        Demo:
          Type: Schedule
          Properties:
            Schedule: rate(30 minutes)
            State: !If [HasDemos, ENABLED, DISABLED]
            Input: '{"chore": "demo"}'

  # The only holder of the maintenance role. It has no URL. In a VPC it also prepares the database for
  # `make deploy`, and seeding the demo then is the one time that it loads a workflow's code.
  UpkeepFunction:
    Type: AWS::Serverless::Function
    Metadata:
      BuildMethod: makefile
      WorkingDirectory: ..
    Properties:
      Role: !GetAtt UpkeepRole.Arn
      MemorySize: 512
      Timeout: !If [InVpc, 900, 300]
      Environment:
        Variables:
          HARK_WORKER: !Ref Function
          HARK_SECRETS: !Join
            - ","
            - [HARK_DATABASE_URL, HARK_MAINTENANCE_DATABASE_URL, !If [OnlyBedrock, "", GEMINI_API_KEY]]
      Events:
        Upkeep:
          Type: Schedule
          Properties:
            Schedule: !Ref UpkeepSchedule
            Input: '{"chore": "upkeep"}'

  # Hark checks its own keys, so AWS lets everyone through. That takes both permissions, and a public URL
  # has no principal but "*". Neither lets anyone send a job or a chore.
  Url:
    Type: AWS::Lambda::Url
    DependsOn: DispatchPolicy
    Properties:
      TargetFunctionArn: !GetAtt Function.Arn
      AuthType: NONE

  UrlPermission:
    Type: AWS::Lambda::Permission
    Properties:
      FunctionName: !Ref Function
      Action: lambda:InvokeFunctionUrl
      Principal: "*"
      FunctionUrlAuthType: NONE

  UrlInvokePermission:
    Type: AWS::Lambda::Permission
    Properties:
      FunctionName: !Ref Function
      Action: lambda:InvokeFunction
      Principal: "*"
      InvokedViaFunctionUrl: true

  # A Function URL takes no certificate of yours. Nothing is cached, not even an error.
  Distribution:
    Type: AWS::CloudFront::Distribution
    Condition: HasDomain
    Properties:
      DistributionConfig:
        Enabled: true
        Aliases: [!Ref DomainName]
        HttpVersion: http2
        IPV6Enabled: true
        ViewerCertificate:
          AcmCertificateArn: !Ref CertificateArn
          SslSupportMethod: sni-only
          MinimumProtocolVersion: TLSv1.2_2021
        Origins:
          - Id: function
            DomainName: !Select [2, !Split [/, !GetAtt Url.FunctionUrl]]
            CustomOriginConfig:
              OriginProtocolPolicy: https-only
              OriginSSLProtocols: [TLSv1.2]
              OriginReadTimeout: 60
            # The stack's random id lets the function believe what CloudFront says of the client's address.
            OriginCustomHeaders:
              - HeaderName: X-Hark-Domain-Token
                HeaderValue: !Select [2, !Split [/, !Ref AWS::StackId]]
        DefaultCacheBehavior:
          TargetOriginId: function
          ViewerProtocolPolicy: redirect-to-https
          AllowedMethods: [GET, HEAD, OPTIONS, PUT, PATCH, POST, DELETE]
          # AWS's CachingDisabled, and AllViewerExceptHostHeader: a Function URL answers only to its own name.
          CachePolicyId: 4135ea2d-6df8-44a3-9df3-4b5a84be39ad
          OriginRequestPolicyId: b689b0a8-53d0-40ab-baf2-68738e2966ac
        CustomErrorResponses:
          - {ErrorCode: 404, ErrorCachingMinTTL: 0}
          - {ErrorCode: 500, ErrorCachingMinTTL: 0}
          - {ErrorCode: 502, ErrorCachingMinTTL: 0}
          - {ErrorCode: 503, ErrorCachingMinTTL: 0}
          - {ErrorCode: 504, ErrorCachingMinTTL: 0}

  DomainRecords:
    Type: AWS::Route53::RecordSetGroup
    Condition: HasZone
    Properties:
      HostedZoneId: !Ref HostedZoneId
      # That zone is CloudFront's, in every account.
      RecordSets:
        - Name: !Ref DomainName
          Type: A
          AliasTarget: {HostedZoneId: Z2FDTNDATAQYW2, DNSName: !GetAtt Distribution.DomainName}
        - Name: !Ref DomainName
          Type: AAAA
          AliasTarget: {HostedZoneId: Z2FDTNDATAQYW2, DNSName: !GetAtt Distribution.DomainName}

  # CloudFormation writes it only when this resource changes, so an upgrade leaves a pause in place.
  Switch:
    Type: AWS::SSM::Parameter
    Properties:
      Name: !Sub /hark/${AWS::StackName}/switch
      Description: Hosted runs start only while this says on. Set by `hark pause` and `hark resume`.
      Type: String
      Value: "on"

  LogGroup:
    Type: AWS::Logs::LogGroup
    Properties:
      RetentionInDays: !Ref LogRetentionDays
      KmsKeyId: !If [HasKey, !Ref KmsKeyArn, !Ref AWS::NoValue]

  FunctionRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {Service: lambda.amazonaws.com}
            Action: sts:AssumeRole
      Policies:
        # Lambda makes network interfaces as this role, and accepts no narrower resource. The denial keeps the
        # function's own code from using that. It is in the role, since it must exist before the function.
        - !If
          - InVpc
          - PolicyName: network
            PolicyDocument:
              Version: "2012-10-17"
              Statement:
                - Effect: Allow
                  Action:
                    - ec2:CreateNetworkInterface
                    - ec2:DeleteNetworkInterface
                    - ec2:DescribeNetworkInterfaces
                    - ec2:DescribeSubnets
                    - ec2:AssignPrivateIpAddresses
                    - ec2:UnassignPrivateIpAddresses
                  Resource: "*"
                - Effect: Deny
                  Action: ec2:*
                  Resource: "*"
                  Condition:
                    ArnLike: {"lambda:SourceFunctionArn": !Sub "arn:${AWS::Partition}:lambda:*:*:function:*"}
          - !Ref AWS::NoValue
        - PolicyName: function
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              # A wildcard, because Lambda names each log stream as it starts one.
              - Effect: Allow
                Action: [logs:CreateLogStream, logs:PutLogEvents]
                Resource: !Sub arn:${AWS::Partition}:logs:${AWS::Region}:${AWS::AccountId}:log-group:${LogGroup}:log-stream:*
              - Effect: Allow
                Action: ssm:GetParameter
                Resource: !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/hark/${AWS::StackName}/switch
              - Effect: Allow
                Action: ssm:GetParameters
                Resource:
                  - !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/hark/${AWS::StackName}/HARK_DATABASE_URL
                  - !If
                    - OnlyBedrock
                    - !Ref AWS::NoValue
                    - !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/hark/${AWS::StackName}/GEMINI_API_KEY
                  - !If
                    - HasDemos
                    - !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/hark/${AWS::StackName}/HARK_DEMO_TARGET_URL
                    - !Ref AWS::NoValue
              - !If
                - NoMoreSecrets
                - !Ref AWS::NoValue
                - Effect: Allow
                  Action: ssm:GetParameters
                  Resource: !Ref SecretArns
              # Converse is authorised as InvokeModel: on the profile, on the account's default project,
              # and on each model that the profile may route to.
              - !If
                - OnlyGemini
                - !Ref AWS::NoValue
                - Effect: Allow
                  Action: bedrock:InvokeModel
                  Resource:
                    - !Sub arn:${AWS::Partition}:bedrock:${AWS::Region}:${AWS::AccountId}:inference-profile/${BedrockProfile}
                    - !Sub arn:${AWS::Partition}:bedrock:${AWS::Region}:${AWS::AccountId}:project/default
              - !If
                - OnlyGemini
                - !Ref AWS::NoValue
                - Effect: Allow
                  Action: bedrock:InvokeModel
                  Resource: !Ref BedrockModelArns
              - !If
                - OnlyBedrock
                - Effect: Allow
                  Action: bedrock:InvokeModel
                  Resource: !Sub arn:${AWS::Partition}:bedrock:${AWS::Region}::foundation-model/amazon.titan-embed-text-v2:0
                - !Ref AWS::NoValue

  UpkeepRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {Service: lambda.amazonaws.com}
            Action: sts:AssumeRole
      Policies:
        - !If
          - InVpc
          - PolicyName: network
            PolicyDocument:
              Version: "2012-10-17"
              Statement:
                - Effect: Allow
                  Action:
                    - ec2:CreateNetworkInterface
                    - ec2:DeleteNetworkInterface
                    - ec2:DescribeNetworkInterfaces
                    - ec2:DescribeSubnets
                    - ec2:AssignPrivateIpAddresses
                    - ec2:UnassignPrivateIpAddresses
                  Resource: "*"
                - Effect: Deny
                  Action: ec2:*
                  Resource: "*"
                  Condition:
                    ArnLike: {"lambda:SourceFunctionArn": !Sub "arn:${AWS::Partition}:lambda:*:*:function:*"}
          - !Ref AWS::NoValue
        - PolicyName: upkeep
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [logs:CreateLogStream, logs:PutLogEvents]
                Resource: !Sub arn:${AWS::Partition}:logs:${AWS::Region}:${AWS::AccountId}:log-group:${LogGroup}:log-stream:*
              - Effect: Allow
                Action: ssm:GetParameters
                Resource:
                  - !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/hark/${AWS::StackName}/HARK_DATABASE_URL
                  - !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/hark/${AWS::StackName}/HARK_MAINTENANCE_DATABASE_URL
                  - !If
                    - OnlyBedrock
                    - !Ref AWS::NoValue
                    - !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/hark/${AWS::StackName}/GEMINI_API_KEY
              - !If
                - OnlyBedrock
                - Effect: Allow
                  Action: bedrock:InvokeModel
                  Resource: !Sub arn:${AWS::Partition}:bedrock:${AWS::Region}::foundation-model/amazon.titan-embed-text-v2:0
                - !Ref AWS::NoValue

  # Apart from the roles, because the function's name does not exist until its role does.
  DispatchPolicy:
    Type: AWS::IAM::Policy
    Properties:
      PolicyName: dispatch
      Roles: [!Ref FunctionRole, !Ref UpkeepRole]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: lambda:InvokeFunction
            Resource: !GetAtt Function.Arn

  # Only as Parameter Store reads this stack's secrets. AWS's own key needs no statement.
  KeyPolicy:
    Type: AWS::IAM::Policy
    Condition: HasKey
    Properties:
      PolicyName: key
      Roles: [!Ref FunctionRole, !Ref UpkeepRole]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: kms:Decrypt
            Resource: !Ref KmsKeyArn
            Condition:
              StringEquals:
                kms:ViaService: !Sub ssm.${AWS::Region}.amazonaws.com
              StringLike:
                kms:EncryptionContext:PARAMETER_ARN: !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/hark/${AWS::StackName}/*

  RuntimeIamPolicy:
    Type: AWS::IAM::Policy
    Condition: RuntimeUsesIam
    Properties:
      PolicyName: runtime-user
      Roles: [!Ref FunctionRole, !Ref UpkeepRole]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Action: "rds-db:connect", Resource: !Ref RuntimeIamArn}

  OwnerIamPolicy:
    Type: AWS::IAM::Policy
    Condition: OwnerUsesIam
    Properties:
      PolicyName: owner-user
      Roles: [!Ref UpkeepRole]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Action: "rds-db:connect", Resource: !Ref OwnerIamArn}

  AlarmTopic:
    Type: AWS::SNS::Topic

  AlarmSubscription:
    Type: AWS::SNS::Subscription
    Condition: HasEmail
    Properties:
      TopicArn: !Ref AlarmTopic
      Protocol: email
      Endpoint: !Ref AlarmEmail

  CrashAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: A request, a job or the demo's chore crashed or timed out.
      Namespace: AWS/Lambda
      MetricName: Errors
      Dimensions: [{Name: FunctionName, Value: !Ref Function}]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]

  ThrottleAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: The reserved concurrency, or the account's, is used up.
      Namespace: AWS/Lambda
      MetricName: Throttles
      Dimensions: [{Name: FunctionName, Value: !Ref Function}]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 5
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]

  ServerErrorAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: Requests are answered with 5xx. The database may be away.
      Namespace: Hark
      MetricName: ServerErrors
      Dimensions: [{Name: service, Value: !Ref "AWS::StackName"}]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 5
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]

  FailedRunAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: Investigations are failing.
      Namespace: Hark
      MetricName: FailedInvestigations
      Dimensions: [{Name: service, Value: !Ref "AWS::StackName"}]
      Statistic: Sum
      Period: 3600
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 3
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]

  UpkeepCrashAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: The upkeep function cannot run.
      Namespace: AWS/Lambda
      MetricName: Errors
      Dimensions: [{Name: FunctionName, Value: !Ref UpkeepFunction}]
      Statistic: Sum
      Period: 3600
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 3
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]

  FailedChoreAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: A chore of the upkeep keeps failing.
      Namespace: Hark
      MetricName: FailedChores
      Dimensions: [{Name: service, Value: !Ref "AWS::StackName"}]
      Statistic: Sum
      Period: 3600
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 3
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]

  SpendingAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: Models cost more in a day than DailyDollarsAlarm.
      Namespace: Hark
      MetricName: Dollars
      Dimensions: [{Name: service, Value: !Ref "AWS::StackName"}]
      Statistic: Sum
      Period: 86400
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: !Ref DailyDollarsAlarm
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]

Outputs:
  Url:
    Value: !GetAtt Url.FunctionUrl
  DomainTarget:
    Description: What the domain's DNS record points at.
    Condition: HasDomain
    Value: !GetAtt Distribution.DomainName
  FunctionName:
    Value: !Ref Function
  UpkeepFunctionName:
    Value: !Ref UpkeepFunction
  LogGroup:
    Value: !Ref LogGroup
  AlarmTopic:
    Value: !Ref AlarmTopic
  Workflows:
    Value: !Sub "Bundled, and [${OwnWorkflows}]"
