import {
  Module,
  type DynamicModule,
  type FactoryProvider,
  type OnApplicationShutdown,
} from '@nestjs/common';
import { LedgerhookClient } from '../client.js';
import { OPTIONS, type LedgerhookOptions } from './options.js';

export type LedgerhookAsyncOptions = Pick<DynamicModule, 'imports'> &
  Pick<FactoryProvider<LedgerhookOptions>, 'inject' | 'useFactory'>;

function clientFor(options: LedgerhookOptions): LedgerhookClient {
  if (typeof options.customer !== 'function') {
    throw new TypeError('customer must be a function that gives the customer id of a request.');
  }
  return new LedgerhookClient(options);
}

/** Global: import it once, and `@RequiresEntitlement` and `LedgerhookClient` work in every module. */
@Module({})
export class LedgerhookModule implements OnApplicationShutdown {
  constructor(private readonly client: LedgerhookClient) {}

  static forRoot(options: LedgerhookOptions): DynamicModule {
    return LedgerhookModule.forRootAsync({ useFactory: () => options });
  }

  static forRootAsync({ imports = [], ...factory }: LedgerhookAsyncOptions): DynamicModule {
    return {
      module: LedgerhookModule,
      global: true,
      imports,
      providers: [
        { provide: OPTIONS, ...factory },
        { provide: LedgerhookClient, inject: [OPTIONS], useFactory: clientFor },
      ],
      exports: [OPTIONS, LedgerhookClient],
    };
  }

  onApplicationShutdown(): void {
    // A test may have replaced the client with an object that has only `check`.
    this.client.close?.();
  }
}
