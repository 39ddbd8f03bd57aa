import { applyDecorators } from '@nestjs/common';
import { ApiOperation, ApiResponse } from '@nestjs/swagger';

/**
 * Describes a route in OpenAPI. `id` names its function in generated clients, so it must not change.
 * `statuses` says when it gives each status of its own. The document adds those that routes share,
 * for bad input, a wrong key and an outage.
 */
export function Operation(
  id: string,
  summary: string,
  statuses: Record<number, string> = {},
): MethodDecorator {
  return applyDecorators(
    ApiOperation({ operationId: id, summary }),
    ...Object.entries(statuses).map(([status, description]) =>
      ApiResponse({ status: Number(status), description }),
    ),
  );
}
