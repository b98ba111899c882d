"""The equations of ICT, one network at a time, with autograd through the look-ahead."""

import itertools

import torch
from torch import nn
from torch.func import functional_call


class Skipping(nn.Sequential):
    def forward(self, X):
        first, activate, *hidden, last = self
        h = activate(first(X))
        for linear in hidden[::2]:
            h = h + activate(linear(h))
        return last(h)


def to_modules(network, theta):
    nets = []
    for member in theta:
        layers, offset = [], 0
        for fan_in, fan_out in itertools.pairwise(network.sizes):
            block = member[offset : offset + (fan_in + 1) * fan_out].view(fan_in + 1, fan_out)
            linear = nn.Linear(fan_in, fan_out, dtype=theta.dtype, device=theta.device)
            linear.load_state_dict({"weight": block[:-1].T, "bias": block[-1]})
            layers += [linear, {"relu": nn.ReLU, "silu": nn.SiLU}[network.activation]()]
            offset += block.numel()
        nets.append((Skipping if network.skip else nn.Sequential)(*layers[:-1]))
    return nets


def to_theta(nets):
    def flat(net):
        return torch.cat([torch.cat([f.weight.T.flatten(), f.bias]) for f in net[::2]])

    return torch.stack([flat(net) for net in nets]).detach()


def losses(net, X, Y):
    return (net(X) - Y).square().mean(-1)


def meta_gradient(net, points, labels, X, Y, alpha):
    """∂L(θ*(ω))/∂ω at ω = 1, with θ* from Eq. 6."""
    omega = points.new_ones(len(points), requires_grad=True)
    theta = dict(net.named_parameters())
    loss = (omega * losses(net, points, labels)).mean()
    slopes = torch.autograd.grad(loss, list(theta.values()), create_graph=True)
    ahead = {k: p - alpha * slope for (k, p), slope in zip(theta.items(), slopes, strict=True)}
    return torch.autograd.grad((functional_call(net, ahead, X) - Y).square().mean(), omega)[0]


def teach(nets, optimizers, labeller, points, X, Y, config):
    """One round. Returns, for each student, the indices it learned from and their weights."""
    students = [i for i in range(len(nets)) if i != labeller]
    with torch.no_grad():
        labels = nets[labeller](points)
        picks = {s: losses(nets[s], points, labels).argsort()[: config.keep] for s in students}
    record = []
    for s in students:
        given = torch.arange(len(points), device=points.device)
        if config.coteach:
            given = torch.cat([picks[other] for other in students if other != s])
        omega = points.new_ones(len(given))
        if config.reweight:
            slope = meta_gradient(nets[s], points[given], labels[given], X, Y, config.finetune_rate)
            step = (
                slope.sign() if config.meta_rule == "sign" else (slope / slope.abs().mean()).tanh()
            )
            omega = (1 - config.meta_rate * step).clamp_min(0)
        loss = (omega * losses(nets[s], points[given], labels[given])).mean()
        if config.safeguards:
            loss = config.label_weight * loss + losses(nets[s], X, Y).mean()
        optimizers[s].zero_grad()
        loss.backward()
        optimizers[s].step()
        record.append((given, omega))
    return record
