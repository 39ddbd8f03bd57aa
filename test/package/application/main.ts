// A CommonJS application on NestJS and Express. It calls its own routes and prints the replies.
import { Controller, Get, Module, UseGuards, type ExecutionContext } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { LedgerhookClient, type Message } from 'ledgerhook/client';
import { LedgerhookModule, RequiresEntitlement } from 'ledgerhook/nestjs';

interface Request {
  headers: Record<string, string>;
  tenant?: string;
}

export function versionOf(message: Message): number | undefined {
  if (message.type === 'entitlements.changed') return message.data.version;
  // @ts-expect-error Once-only messages have no version.
  return message.data.version;
}

export function undecided(url: string, apiKey: string) {
  // @ts-expect-error The choice for an outage is required.
  return new LedgerhookClient({ url, apiKey });
}

class SignedIn {
  canActivate(context: ExecutionContext) {
    const request = context.switchToHttp().getRequest<Request>();
    request.tenant = request.headers['x-tenant'];
    return true;
  }
}

@Controller()
class Pro {
  constructor(private readonly ledgerhook: LedgerhookClient) {}

  @Get()
  @UseGuards(SignedIn)
  @RequiresEntitlement('prod_pro')
  show() {
    return this.ledgerhook.check('cus_buyer', 'prod_pro');
  }
}

@Module({
  imports: [
    LedgerhookModule.forRootAsync({
      useFactory: () => ({
        url: process.env.LEDGERHOOK_URL!,
        apiKey: process.env.LEDGERHOOK_API_KEY!,
        whenUnreachable: { lastKnownOr: 'throw' },
        timeoutMs: 30_000,
        customer: (request: Request) => request.tenant,
      }),
    }),
  ],
  controllers: [Pro],
})
class Root {}

async function main() {
  const app = await NestFactory.create(Root, { logger: ['error', 'warn'] });
  await app.listen(0, '127.0.0.1');
  for (const tenant of ['cus_buyer', 'cus_other', '']) {
    const reply = await fetch(await app.getUrl(), { headers: { 'x-tenant': tenant } });
    console.log(reply.status, ((await reply.json()) as { reason: string }).reason);
  }
  await app.close();
}

void main();
