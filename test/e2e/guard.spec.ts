import { describe, expect, test } from '@jest/globals';
import {
  Catch,
  Controller,
  Get,
  HttpException,
  Module,
  UnauthorizedException,
  UseGuards,
  type ArgumentsHost,
  type CanActivate,
  type ExecutionContext,
  type ModuleMetadata,
} from '@nestjs/common';
import { APP_FILTER, APP_GUARD, NestFactory } from '@nestjs/core';
import { FastifyAdapter } from '@nestjs/platform-fastify';
import {
  LedgerhookClient,
  LedgerhookModule,
  RequiresEntitlement,
  type LedgerhookOptions,
} from '../../libs/client/src/nestjs/index.js';
import { APP_KEY } from '../support/api.js';
import { perTest, shared } from '../support/ledgerhook.js';
import { DAY, START, subscribed } from '../support/stripe.js';

interface Request {
  headers: Record<string, string>;
  query: { seats?: string };
  tenant?: string;
}

const service = shared({ now: START + DAY });
const { line, own } = perTest();

class SignedIn implements CanActivate {
  canActivate(context: ExecutionContext) {
    const request = context.switchToHttp().getRequest<Request>();
    request.tenant = request.headers['x-tenant'];
    if (!request.tenant) throw new UnauthorizedException();
    return true;
  }
}
const SIGNED_IN_EVERYWHERE = { provide: APP_GUARD, useClass: SignedIn };

function optionsWith(changes: Partial<LedgerhookOptions> = {}): LedgerhookOptions {
  return {
    url: service().url,
    apiKey: APP_KEY,
    whenUnreachable: 'throw',
    timeoutMs: 30_000,
    customer: (request: Request) => request.tenant,
    ...changes,
  };
}

/** The controllers are in a module that does not import ours itself. */
async function application(
  feature: ModuleMetadata,
  imports = [LedgerhookModule.forRoot(optionsWith())],
) {
  @Module(feature)
  class Feature {}
  @Module({ imports: [...imports, Feature] })
  class Root {}
  const options = { logger: false, abortOnError: false } as const;
  const app = own(await NestFactory.create(Root, new FastifyAdapter(), options), (a) => a.close());
  await app.listen(0, '127.0.0.1');
  const url = await app.getUrl();
  return async (path: string, tenant?: string) => {
    const reply = await fetch(url + path, { headers: tenant ? { 'x-tenant': tenant } : {} });
    return { status: reply.status, body: await reply.json() };
  };
}

async function subscriber(plan: string) {
  const { events, customer } = subscribed(plan);
  await service().deliverTogether(events);
  return customer;
}

@Controller()
@RequiresEntitlement('reports')
class Reports {
  constructor(private readonly ledgerhook: LedgerhookClient) {}

  @Get('reports')
  list() {
    return this.ledgerhook.check('new', 'projects');
  }

  @Get('both')
  @RequiresEntitlement('sso')
  @RequiresEntitlement('projects', 11)
  both() {
    return {};
  }

  @Get('seats')
  @RequiresEntitlement('seats', ({ query }: Request) => (query.seats && +query.seats) as number)
  seats() {
    return {};
  }
}

const reports = (changes?: Partial<LedgerhookOptions>, ...providers: never[]) =>
  application({ controllers: [Reports], providers: [SIGNED_IN_EVERYWHERE, ...providers] }, [
    LedgerhookModule.forRoot(optionsWith(changes)),
  ]);

test('a yes passes, and a no is a 403 with its reason', async () => {
  const get = await reports();
  expect(await get('/reports', await subscriber('basic'))).toMatchObject({
    status: 200,
    body: { limit: 3 },
  });
  expect(await get('/reports', 'new')).toEqual({
    status: 403,
    body: {
      statusCode: 403,
      error: 'Forbidden',
      message: 'No access to reports: not_entitled.',
      reason: 'not_entitled',
      feature: 'reports',
      limit: null,
    },
  });
});

test('the requirements of a class and of its method add up', async () => {
  const get = await reports();
  expect((await get('/both', 'new')).body.feature).toBe('reports');
  expect((await get('/both', await subscriber('basic'))).body.feature).toBe('sso');
  expect((await get('/both', await subscriber('pro'))).status).toBe(200);
});

test('a quantity may come from the request', async () => {
  const get = await reports();
  const customer = await subscriber('pro');
  expect((await get('/seats?seats=1', customer)).status).toBe(200);
  expect((await get('/seats?seats=2', customer)).body).toMatchObject({
    reason: 'over_limit',
    limit: 1,
  });
  expect((await get('/seats', customer)).status).toBe(500);
});

test('no customer id is a refusal, even where an outage would allow', async () => {
  const get = await reports({ whenUnreachable: 'allow', customer: async () => undefined });
  expect(await get('/reports', 'new')).toMatchObject({
    status: 403,
    body: { reason: 'no_customer' },
  });
});

test.each([
  ['throw', 503],
  ['deny', 403],
  ['allow', 200],
] as const)('an outage with %s is a %i', async (whenUnreachable, status) => {
  const wire = await line(service().url);
  const get = await reports({ url: wire.url, whenUnreachable });
  wire.cut();
  expect(await get('/reports', 'new')).toMatchObject({ status, body: { reason: 'unreachable' } });
});

test('a wrong key is the application’s 500, not its caller’s 401', async () => {
  const get = await reports({ apiKey: 'not-the-key', whenUnreachable: 'allow' });
  expect((await get('/reports', 'new')).status).toBe(500);
});

test('toException hands a refusal to the application’s own filter', async () => {
  @Catch()
  class OwnFormat {
    catch(error: HttpException, host: ArgumentsHost) {
      host.switchToHttp().getResponse().status(error.getStatus()).send({ own: error.message });
    }
  }
  const filter = { provide: APP_FILTER, useClass: OwnFormat } as never;
  const plain = await reports({}, filter);
  expect((await plain('/reports', 'new')).body.reason).toBe('not_entitled');

  const get = await reports(
    { toException: ({ reason }) => new HttpException(reason, 402) },
    filter,
  );
  expect(await get('/reports', 'new')).toEqual({ status: 402, body: { own: 'not_entitled' } });
});

describe('the application’s own guard runs first', () => {
  const ours = () => RequiresEntitlement('sso');
  const theirs = () => UseGuards(SignedIn);

  test.each([
    ['above ours on the method', [], [theirs(), ours()]],
    ['below ours on the method', [], [ours(), theirs()]],
    ['above ours on the class', [theirs(), ours()], []],
    ['below ours on the class', [ours(), theirs()], []],
    ['on the class, with ours on the method', [theirs()], [ours()]],
    ['on the method, with ours on the class', [ours()], [theirs()]],
  ])('%s', async (_, onClass, onMethod) => {
    class Settings {
      show() {
        return {};
      }
    }
    const method = Object.getOwnPropertyDescriptor(Settings.prototype, 'show');
    Reflect.decorate([Get('sso'), ...onMethod], Settings.prototype, 'show', method);
    Reflect.decorate([Controller(), ...onClass], Settings);

    const get = await application({ controllers: [Settings] });
    expect((await get('/sso')).status).toBe(401);
    expect((await get('/sso', 'new')).body.reason).toBe('not_entitled');
    expect((await get('/sso', await subscriber('pro'))).status).toBe(200);
  });
});

test('a class’s requirement covers what it inherits and what extends it, and no sibling', async () => {
  class Listing {
    @Get('inherited')
    inherited() {
      return {};
    }
  }
  @Controller('open')
  class Open extends Listing {}
  @RequiresEntitlement('sso')
  class Paid extends Listing {}
  @Controller('paid')
  class Extended extends Paid {
    @Get('added')
    added() {
      return {};
    }
  }
  const get = await application({
    controllers: [Open, Extended],
    providers: [SIGNED_IN_EVERYWHERE],
  });
  const statuses = (tenant: string) =>
    Promise.all(
      ['/open/inherited', '/paid/inherited', '/paid/added'].map(
        async (path) => (await get(path, tenant)).status,
      ),
    );
  expect(await statuses('new')).toEqual([200, 403, 403]);
  expect(await statuses(await subscriber('pro'))).toEqual([200, 200, 200]);
});

test('a decorator that wraps the method does not shed the guard', async () => {
  const Wrapped = (_: object, __: string, descriptor: PropertyDescriptor) => {
    const inner = descriptor.value;
    descriptor.value = () => inner();
  };
  @Controller()
  class Settings {
    @Get('sso')
    @Wrapped
    @RequiresEntitlement('sso')
    show() {
      return {};
    }
  }
  const get = await application({ controllers: [Settings], providers: [SIGNED_IN_EVERYWHERE] });
  expect((await get('/sso', 'new')).status).toBe(403);
});

test('forRootAsync takes its options from other providers', async () => {
  @Module({ providers: [{ provide: 'key', useValue: APP_KEY }], exports: ['key'] })
  class Config {}
  const get = await application({ controllers: [Reports], providers: [SIGNED_IN_EVERYWHERE] }, [
    LedgerhookModule.forRootAsync({
      imports: [Config],
      inject: ['key'],
      useFactory: async (apiKey: string) => optionsWith({ apiKey }),
    }),
  ]);
  expect((await get('/reports', await subscriber('basic'))).status).toBe(200);
});

test('without the module, or without `customer`, the application does not start', async () => {
  @Controller()
  @RequiresEntitlement('sso')
  class Lone {}
  await expect(application({ controllers: [Lone] }, [])).rejects.toThrow(/LedgerhookClient/);
  await expect(reports({ customer: undefined })).rejects.toThrow(/^customer must be/);
});
