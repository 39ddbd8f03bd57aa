import { Injectable, UseFilters, UseGuards, type ExecutionContext } from '@nestjs/common';
import { GUARDS_METADATA } from '@nestjs/common/constants.js';
import type { Requirement } from '../refusal.js';
import { EntitlementGuard } from './entitlement.guard.js';
import { RefusalFilter } from './refusal.js';
import { addRequirement } from './requirements.js';

function guardsOf(handler: object): unknown[] {
  return (Reflect.getMetadata(GUARDS_METADATA, handler) as unknown[] | undefined) ?? [];
}

/** NestJS runs global guards, then the class's, then the method's: this is after all of them. */
function guardLast(handler: object): void {
  const others = guardsOf(handler).filter((guard) => guard !== EntitlementGuard);
  Reflect.defineMetadata(GUARDS_METADATA, [...others, EntitlementGuard], handler);
}

function methodsOf(prototype: object | null): object[] {
  if (prototype === null || Object.getPrototypeOf(prototype) === null) return [];
  const own = Object.entries(Object.getOwnPropertyDescriptors(prototype))
    .filter(([name, { value }]) => name !== 'constructor' && typeof value === 'function')
    .map(([, { value }]) => value as object);
  return [...own, ...methodsOf(Object.getPrototypeOf(prototype) as object | null)];
}

/** For the methods that a subclass adds, which the decorator of its base class never sees. */
@Injectable()
class SubclassGuard extends EntitlementGuard {
  override async canActivate(context: ExecutionContext): Promise<boolean> {
    return guardsOf(context.getHandler()).includes(EntitlementGuard) || super.canActivate(context);
  }
}

/**
 * Lets a request through only if its customer may use the feature. Those on a class and on its
 * method add up. `quantity` is the total wanted, or a function that finds it for a request.
 */
export function RequiresEntitlement<Request>(
  feature: string,
  quantity?: Requirement<Request>['quantity'],
): ClassDecorator & MethodDecorator {
  const requirement = { feature, quantity } as Requirement;
  return (target: object, key?: string | symbol, descriptor?: PropertyDescriptor): void => {
    if (key === undefined || descriptor === undefined) {
      const controller = target as new () => object;
      addRequirement(controller, requirement);
      UseFilters(RefusalFilter)(controller);
      UseGuards(SubclassGuard)(controller);
      methodsOf(controller.prototype as object).forEach(guardLast);
      return;
    }
    const guard = (handler: object): void => {
      addRequirement(handler, requirement);
      UseFilters(RefusalFilter)(target, key, { value: handler });
      guardLast(handler);
    };
    guard(descriptor.value as object);
    // Decorators apply from the bottom up. One above this may yet add a guard, or wrap the method.
    queueMicrotask(() => guard(Reflect.get(target, key) as object));
  };
}
