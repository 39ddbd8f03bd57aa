import { BadRequestException, Body, Controller, Get, HttpCode, Post } from '@nestjs/common';
import { ApiTags } from '@nestjs/swagger';
import { Operator } from '@ledgerhook/auth';
import {
  Database,
  IdField,
  Operation,
  StartupError,
  TextField,
  validInput,
} from '@ledgerhook/platform';
import { AccessCache } from '../lookup/access-cache.js';
import { parsePolicy, POLICY_CHARACTERS_MAX } from '../policy/policy-file.js';
import { policyFileOf, type PolicyFile } from './policy-fingerprint.js';
import { PolicyInstaller, type AppliedPolicy } from './policy-installer.js';
import { loadPolicyStatus, type PolicyStatus } from './policy-status.js';

class ApplyPolicyRequest {
  @TextField({ minLength: 1, maxLength: POLICY_CHARACTERS_MAX }) yaml!: string;
  @IdField({ optional: true }) fileName = 'The policy';
}

function read({ yaml, fileName }: ApplyPolicyRequest): PolicyFile {
  try {
    return policyFileOf(parsePolicy(yaml, fileName), fileName);
  } catch (error) {
    throw error instanceof StartupError ? new BadRequestException(error.message) : error;
  }
}

@ApiTags('Policy')
@Controller('v1/admin/policy')
export class PolicyController {
  constructor(
    private readonly database: Database,
    private readonly installer: PolicyInstaller,
    private readonly cache: AccessCache,
  ) {}

  @Get()
  @Operation('getPolicy', 'The policy in force, its history, and what each process holds')
  status(): Promise<PolicyStatus> {
    return loadPolicyStatus(this.database);
  }

  @Post()
  @HttpCode(200)
  @Operation('applyPolicy', 'Put a policy in force at once, in every process')
  async apply(
    @Operator() operator: string,
    @Body(validInput) body: ApplyPolicyRequest,
  ): Promise<AppliedPolicy> {
    const file = read(body);
    const { changed, newDestinations } = await this.installer.apply(file, operator);
    await this.cache.catchUp();
    return { fingerprint: file.fingerprint, changed, newDestinations };
  }
}
