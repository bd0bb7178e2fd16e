// One object: what places it, and how it stands in each cluster.
import {ask, keyOf, linkTo} from './address.js';
import {counted, element, number, table} from './dom.js';
import {STATES, badge, gravity, stateBadge} from './states.js';

const MOST_COPIES = 50;
const MOST_NAMES = 12;

// Each part fails alone: a deleted object may still have copies, and events take their own right.
export async function askAbout(name, signal) {
  const key = keyOf(name);
  const attempt = (what, parameters) => ask(what, parameters, signal).catch(error => ({failure: error.message}));
  const [placement, deliveries] = await Promise.all([attempt('placement', key), attempt('deliveries', key)]);
  const events = placement.uid ? await attempt('events', {namespace: key.namespace, uid: placement.uid}) : {};
  return {key, placement, deliveries, events};
}

const section = (title, ...content) => element('section', {}, element('h3', {}, title), content);
const note = words => element('p', {class: 'reason'}, words);

function groupBy(items, nameOf) {
  const groups = new Map();
  for (const item of items) {
    const name = nameOf(item);
    if (!groups.has(name)) groups.set(name, []);
    groups.get(name).push(item);
  }
  return [...groups];
}

function names(copies) {
  const listed = copies.slice(0, MOST_NAMES).map(copy => copy.cluster).join(', ');
  return copies.length > MOST_NAMES ? `${listed} and ${number(copies.length - MOST_NAMES)} more` : listed;
}

function rules(placement) {
  if (placement.failure) return note(placement.failure);
  const rule = (name, value) => value && [element('dt', {}, name), element('dd', {}, element('code', {}, value))];
  return element('dl', {},
    rule('selector', placement.selector) || [element('dt', {}, 'selector'), element('dd', {}, 'none of its own')],
    rule('Namespace’s selector', placement.namespaceSelector),
    rule('Helm release', placement.release),
    rule('release’s selector', placement.releaseSelector),
    (placement.overrides ?? []).map(selector => rule('override for', selector || 'every cluster')),
    Object.entries(placement.annotations ?? {}).map(([key, value]) => rule(key.split('/').pop(), value)));
}

function copyTable(copies, all) {
  if (!copies.length) return note('No cluster is selected.');
  const divided = copies.some(copy => 'replicas' in copy);
  const total = copies.reduce((sum, copy) => sum + (copy.replicas ?? 0), 0);
  const share = ({cluster, replicas}) => element('td', {class: 'share'}, replicas === undefined ? '–' :
    [element('meter', {value: replicas, max: total || 1, 'aria-label': `Share of ${cluster}`}), number(replicas)]);
  const rows = copies.slice(0, all ? Infinity : MOST_COPIES).map(copy => [
    element('tr', {}, element('th', {scope: 'row'}, copy.cluster), element('td', {}, stateBadge(copy.state)), divided && share(copy)),
    copy.reason && element('tr', {class: 'why'}, element('td', {colspan: divided ? 3 : 2}, note(copy.reason)))]);
  return [table({}, ['Cluster', 'State', divided && 'Replicas'], rows),
          rows.length < copies.length &&
            element('a', {href: linkTo({all: 'true'}), 'data-focus': 'all'}, `Show all ${counted(copies.length, 'copy', 'copies')}`)];
}

// `copies` come gravest first, and a wave is as its gravest copy.
function waves(copies) {
  const groups = groupBy(copies.filter(copy => 'wave' in copy), copy => copy.wave).sort(([a], [b]) => a - b);
  return groups.length > 0 && section('Rollout', element('ol', {class: 'waves'}, groups.map(([wave, members]) =>
    element('li', {}, badge(STATES[members[0].state], `Wave ${wave}`),
            element('span', {class: 'count'}, `${number(members.filter(copy => copy.state === 'Synced').length)} of ${number(members.length)} synced`),
            note(names(members))))));
}

function absences(copies) {
  return copies.length > 0 && section('Not selected', element('ul', {}, groupBy(copies, copy => copy.reason).map(([reason, members]) =>
    element('li', {}, names(members), reason && note(reason)))));
}

function eventList(events) {
  if (events.failure) return note(events.failure);
  if (!events.items?.length) return note('None lately.');
  const timeOf = event => new Date(event.lastTimestamp ?? event.eventTime ?? event.metadata.creationTimestamp);
  return element('ul', {}, events.items.sort((a, b) => timeOf(b) - timeOf(a)).map(event =>
    element('li', {}, badge(event.type === 'Warning' ? {sign: '!', tone: 'odd'} : {sign: 'i', tone: 'idle'}, event.reason),
            element('span', {class: 'count'}, timeOf(event).toLocaleTimeString(), event.count > 1 && `, ${number(event.count)} times`),
            note(event.message))));
}

export function detail({key, placement, deliveries, events}, address) {
  const copies = (deliveries.items?.[0]?.copies ?? []).sort((a, b) => gravity(a.state) - gravity(b.state));
  const placed = copies.filter(copy => copy.state !== 'NotSelected');
  return [
    element('div', {class: 'title'},
      element('h2', {}, key.name, element('small', {}, [placement.kind ?? key.resource, key.namespace].filter(Boolean).join(' in '))),
      element('a', {class: 'button', href: linkTo({object: '', all: ''}), 'data-focus': 'close'}, 'Close')),
    section('Copies', deliveries.failure ? note(deliveries.failure) : copyTable(placed, address.all)),
    waves(placed),
    absences(copies.filter(copy => copy.state === 'NotSelected')),
    section('Placement', rules(placement)),
    section('Events', eventList(events)),
  ];
}
