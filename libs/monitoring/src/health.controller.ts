import { setTimeout as sleep } from 'node:timers/promises';
import { Controller, Get, ServiceUnavailableException } from '@nestjs/common';
import { ApiTags } from '@nestjs/swagger';
import { Database, Operation } from '@ledgerhook/platform';
import { OpenTo } from '@ledgerhook/auth';

const READY_WITHIN_MS = 3000;
const PROBLEMS = {
  read_only: 'The database does not take writes.',
  disk_full: "The database's disk is full.",
  slow: 'The database does not answer.',
};

@ApiTags('Health')
@OpenTo('anyone')
@Controller('health')
export class HealthController {
  constructor(private readonly database: Database) {}

  @Get('live')
  @Operation('checkLiveness', 'The process answers')
  live(): { status: string } {
    return { status: 'ok' };
  }

  @Get('ready')
  @Operation('checkReadiness', 'A webhook could be stored now', {
    503: 'The database is out of reach, read-only or full.',
  })
  async ready(): Promise<{ status: string }> {
    const problem = await Promise.race([
      this.database.writeProblem(),
      sleep(READY_WITHIN_MS, 'slow' as const, { ref: false }),
    ]);
    if (problem) throw new ServiceUnavailableException(PROBLEMS[problem]);
    return { status: 'ok' };
  }
}
