import { Sessions } from "./Sessions";
import { Statements } from "./Statements";
import { Subscriptions } from "./Subscriptions";

export const ActivityScreen = () => (
  <div class="screen" tabIndex={0} role="region" aria-label="Activity">
    <Sessions />
    <Subscriptions />
    <Statements />
  </div>
);
